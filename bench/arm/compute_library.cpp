/* Arm Compute Library's NEON functions behind a C interface, for guest.py. Tensors are numbered in
 * the order that they are made, and shapes start at the innermost axis. */
#include <arm_compute/runtime/NEON/NEScheduler.h>
#include <arm_compute/runtime/NEON/functions/NEActivationLayer.h>
#include <arm_compute/runtime/NEON/functions/NEArithmeticAddition.h>
#include <arm_compute/runtime/NEON/functions/NEConvolutionLayer.h>
#include <arm_compute/runtime/NEON/functions/NEDepthwiseConvolutionLayer.h>
#include <arm_compute/runtime/NEON/functions/NEFullyConnectedLayer.h>
#include <arm_compute/runtime/NEON/functions/NEPoolingLayer.h>
#include <arm_compute/runtime/NEON/functions/NESoftmaxLayer.h>

#include <cstring>
#include <deque>

using namespace arm_compute;

static std::deque<Tensor> tensors;
static std::vector<char *> arrays;
static std::vector<std::unique_ptr<IFunction>> functions;

template <class Function, class... Arguments> static void append(Arguments... arguments) {
    auto function = std::make_unique<Function>();
    function->configure(arguments...);
    functions.push_back(std::move(function));
}

/* The library pads the rows of its tensors. */
static void copy(size_t number, bool inwards) {
    const ITensorInfo &info = *tensors[number].info();
    const size_t length = info.dimension(0), bytes = length * info.element_size();
    for (size_t row = 0; row < info.tensor_shape().total_size() / length; row++) {
        void *inner =
            tensors[number].ptr_to_element(index2coords(info.tensor_shape(), row * length));
        void *outer = arrays[number] + row * bytes;
        std::memcpy(inwards ? inner : outer, inwards ? outer : inner, bytes);
    }
}

/* `kind` is NumPy's character for the type. */
extern "C" int tensor(char *values, char kind, const int *sizes, int rank, const float *scales,
                      int scale_count, int zero_point) {
    TensorShape shape;
    for (int axis = 0; axis < rank; axis++) shape.set(axis, sizes[axis]);
    TensorInfo info(shape, 1, kind == 'f' ? DataType::F32 : DataType::S32);
    if (scale_count == 1)
        info =
            TensorInfo(shape, 1, DataType::QASYMM8_SIGNED, QuantizationInfo(*scales, zero_point));
    if (scale_count > 1)
        info = TensorInfo(shape, 1, DataType::QSYMM8_PER_CHANNEL,
                          QuantizationInfo(std::vector<float>(scales, scales + scale_count)));
    if (rank == 4) info.set_data_layout(DataLayout::NHWC);
    tensors.emplace_back().allocator()->init(info);
    arrays.push_back(values);
    return tensors.size() - 1;
}

extern "C" void layer(const char *name, const int *operands, int result, int kernel, int stride,
                      int before, int after, float ceiling) {
    using Activation = ActivationLayerInfo::ActivationFunction;
    const std::string kind = name;
    const auto operand = [&](int index) { return &tensors[operands[index]]; };
    Tensor *x = operand(0), *y = &tensors[result];
    const PadStrideInfo window(stride, stride, before, after, before, after,
                               DimensionRoundingType::FLOOR);
    ActivationLayerInfo activation;
    if (ceiling) activation = {ceiling == 6 ? Activation::BOUNDED_RELU : Activation::RELU, 6};
    NEScheduler::get().set_num_threads(1);
    const bool allows_winograd = true;
    if (kind == "conv")
        append<NEConvolutionLayer>(x, operand(1), operand(2), y, window, WeightsInfo(),
                                   Size2D(1, 1), activation, allows_winograd);
    if (kind == "depthwise")
        append<NEDepthwiseConvolutionLayer>(x, operand(1), operand(2), y, window, 1, activation);
    if (kind == "dense") append<NEFullyConnectedLayer>(x, operand(1), operand(2), y);
    if (kind == "maximum" || kind == "average")
        append<NEPoolingLayer>(
            x, y,
            PoolingLayerInfo(kind == "maximum" ? PoolingType::MAX : PoolingType::AVG, kernel,
                             DataLayout::NHWC, window, true));
    if (kind == "softmax") append<NESoftmaxLayer>(x, y);
    if (kind == "add") append<NEArithmeticAddition>(x, operand(1), y, ConvertPolicy::SATURATE);
    /* Its addition takes no activation. In int8, saturation does that work. */
    if (kind == "add" && ceiling && y->info()->data_type() == DataType::F32)
        append<NEActivationLayer>(y, nullptr, activation);
}

extern "C" void allocate() {
    for (size_t number = 0; number < tensors.size(); number++) {
        tensors[number].allocator()->allocate();
        copy(number, true);
    }
}

extern "C" void run() {
    for (auto &function : functions) function->run();
}

/* Writes the result to its array, and forgets the network. */
extern "C" void finish(int result) {
    copy(result, false);
    functions.clear(), tensors.clear(), arrays.clear();
}
