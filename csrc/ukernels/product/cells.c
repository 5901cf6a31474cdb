/* The cells of recurrent layers: from a step's sums to the next state. */
#include "loops/recurrence.h"
#include "simd/math.h"

/* The vector of units from `unit`. `is_usual` is a constant wherever this is inlined. */
typedef struct {
    const acl_cell *cell;
    bool is_usual;
    int64_t unit, count;
} place;

ACL_INLINE vf32 load(place at, const float *p) { return v_load_some(p + at.unit, at.count); }
ACL_INLINE void store(place at, float *p, vf32 x) { v_store_some(p + at.unit, x, at.count); }
ACL_INLINE vf32 term(place at, int index) {
    return load(at, at.cell->terms + index * at.cell->hidden);
}
ACL_INLINE vf32 from_input(place at, int gate) {
    return load(at, at.cell->projected + gate * at.cell->hidden);
}
ACL_INLINE vf32 from_state(place at, int gate) {
    return v_add(load(at, at.cell->sums + gate * at.cell->units), term(at, gate));
}
ACL_INLINE vf32 total(place at, int gate) {
    return v_add(from_state(at, gate), from_input(at, gate));
}

ACL_NOINLINE vf32 any_activation(const acl_cell_options *options, int index, vf32 x) {
    const vf32 alpha = v_set(options->alphas[index]), beta = v_set(options->betas[index]);
    const vf32 zero = v_zero(), one = v_set(1.0f);
    switch (options->activations[index]) {
    case ACL_GATE_SIGMOID: return v_sigmoid(x);
    case ACL_GATE_TANH: return v_tanh(x);
    case ACL_GATE_RELU: return v_at_least(x, zero);
    case ACL_GATE_AFFINE: return v_fma(x, alpha, beta);
    case ACL_GATE_LEAKYRELU: return v_select(v_less(x, zero), v_mul(x, alpha), x);
    case ACL_GATE_THRESHOLDEDRELU: return v_select(v_less(x, alpha), zero, x);
    case ACL_GATE_SCALEDTANH: return v_mul(alpha, v_tanh(v_mul(x, beta)));
    case ACL_GATE_HARDSIGMOID: return v_clamp(v_fma(x, alpha, beta), zero, one);
    case ACL_GATE_ELU:
        return v_select(v_less(x, zero), v_mul(alpha, v_expm1_nonpositive(v_at_most(x, zero))), x);
    case ACL_GATE_SOFTSIGN: return v_div(x, v_add(v_abs(x), one));
    default: return v_add(v_at_least(x, zero), v_log1p_unit(v_exp_nonpositive(v_negate(v_abs(x)))));
    }
}

ACL_INLINE vf32 activate(place at, int index, int usual, vf32 x) {
    if (!at.is_usual) return any_activation(at.cell->options, index, x);
    return usual == ACL_GATE_TANH ? v_tanh(x) : v_sigmoid(x);
}

ACL_INLINE vf32 gate_of(place at, int index, int usual, vf32 x) {
    const float clip = at.cell->options->clip;
    return activate(at, index, usual, at.is_usual ? x : v_clamp(x, v_set(-clip), v_set(clip)));
}

ACL_INLINE void finish(place at, vf32 hidden) {
    store(at, at.cell->after, hidden);
    store(at, at.cell->y, hidden);
}

ACL_INLINE void rnn_cell(place at) { finish(at, gate_of(at, 0, ACL_GATE_TANH, total(at, 0))); }

enum { UPDATE, RESET, PROPOSAL };

ACL_INLINE vf32 gru_gate(place at, int gate) {
    return gate_of(at, 0, ACL_GATE_SIGMOID, total(at, gate));
}

ACL_INLINE void gru_blend(place at, vf32 update, vf32 sum) {
    const vf32 proposal = gate_of(at, 1, ACL_GATE_TANH, sum);
    finish(at, v_fma(update, v_sub(load(at, at.cell->before), proposal), proposal));
}

ACL_INLINE void gru_cell(place at) {
    const vf32 sum = v_fma(gru_gate(at, RESET), from_state(at, PROPOSAL), from_input(at, PROPOSAL));
    gru_blend(at, gru_gate(at, UPDATE), sum);
}

/* The two phases of a GRU that resets its state before the product. */
ACL_INLINE void gru_reset_cell(place at) {
    store(at, at.cell->kept, gru_gate(at, UPDATE));
    store(at, at.cell->inner, v_mul(gru_gate(at, RESET), load(at, at.cell->before)));
}

ACL_INLINE void gru_proposal_cell(place at) {
    const vf32 sum = v_add(load(at, at.cell->sums), term(at, PROPOSAL));
    gru_blend(at, load(at, at.cell->kept), v_add(sum, from_input(at, PROPOSAL)));
}

enum { INPUT, OUTPUT, FORGET, CANDIDATE, PEEPHOLES };

ACL_INLINE vf32 lstm_gate(place at, int gate, vf32 seen) {
    vf32 sum = total(at, gate);
    if (!at.is_usual && at.cell->options->has_peepholes)
        sum = v_fma(term(at, PEEPHOLES + gate), seen, sum);
    return gate_of(at, 0, ACL_GATE_SIGMOID, sum);
}

ACL_INLINE vf32 lstm_output(place at) {
    const vf32 old = load(at, at.cell->kept), admitted = lstm_gate(at, INPUT, old);
    const bool is_coupled = !at.is_usual && at.cell->options->couples_gates;
    const vf32 retained = is_coupled ? v_sub(v_set(1.0f), admitted) : lstm_gate(at, FORGET, old);
    const vf32 candidate = gate_of(at, 1, ACL_GATE_TANH, total(at, CANDIDATE));
    const vf32 sum = v_fma(admitted, candidate, v_mul(retained, old));
    const float bound = at.cell->options->cell_clip;
    const vf32 kept = v_clamp(sum, v_set(-bound), v_set(bound));
    store(at, at.cell->kept, kept);
    return v_mul(lstm_gate(at, OUTPUT, kept), activate(at, 2, ACL_GATE_TANH, kept));
}

ACL_INLINE void lstm_cell(place at) { finish(at, lstm_output(at)); }

/* The two phases of an LSTM that projects its output. */
ACL_INLINE void lstm_inner_cell(place at) { store(at, at.cell->inner, lstm_output(at)); }
ACL_INLINE void projection_cell(place at) { finish(at, load(at, at.cell->sums)); }

/* The rare options share the body that takes a part of a vector. */
ACL_INLINE void each_vector(const acl_cell *given, void (*body)(place)) {
    const acl_cell cell = *given;
    int64_t unit = 0;
    if (cell.options->is_usual)
        for (; unit + v_lanes() <= cell.units; unit += v_lanes())
            body((place){&cell, true, unit, V_ALL});
    for (; unit < cell.units; unit += v_lanes())
        body((place){&cell, false, unit, acl_min(v_lanes(), cell.units - unit)});
}

/* Each cost adds up those of its activations and its other operations. */
#define CELLS(X)                                                                                   \
    X(rnn_cell, 14)                                                                                \
    X(gru_cell, 38)                                                                                \
    X(gru_reset_cell, 24)                                                                          \
    X(gru_proposal_cell, 15)                                                                       \
    X(lstm_cell, 62)                                                                               \
    X(lstm_inner_cell, 62)                                                                         \
    X(projection_cell, 3)
#define DEFINE(name, cycles)                                                                       \
    static void name##_fp32(const acl_cell *cell) { each_vector(cell, name); }
#define ROW(name, cycles) ACL_ROW(fp32, name, name##_fp32, .cost = cycles)

CELLS(DEFINE)
ACL_TABLE(CELLS(ROW));
