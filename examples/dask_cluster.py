"""Run an ONNX model over a large array on a Dask cluster.

    pip install "dask[array,distributed]" onnx
    python examples/dask_cluster.py model.onnx inputs.npy outputs.npy

The model has one input and one output, each with the batch as its first axis. A network pickles as
its model, so each worker packs the weights for its own CPU.
"""

import argparse

import dask.array
import numpy as np
from dask.distributed import Client, LocalCluster

import acl


def predict(client: Client, network: acl.Network, inputs: dask.array.Array) -> dask.array.Array:
    """The network's output for each chunk of `inputs`, which is chunked along its first axis only."""
    example = network(inputs.blocks[0].compute())
    # Sent once to each worker, whose threads share it, and not once with each chunk.
    remote = client.scatter(network, broadcast=True, hash=False)
    blocks = [
        dask.array.from_delayed(
            dask.delayed(acl.Network.__call__)(remote, block), (size, *example.shape[1:]), example.dtype
        )
        for block, size in zip(inputs.to_delayed().ravel(), inputs.chunks[0], strict=True)
    ]
    return dask.array.concatenate(blocks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", help="an .onnx file")
    parser.add_argument("inputs", help="an .npy file")
    parser.add_argument("outputs", help="the .npy file to write")
    parser.add_argument("--batch", type=int, default=1, help="rows in each run of the model")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()

    network = acl.load(options.model)
    inputs = dask.array.from_array(np.load(options.inputs, mmap_mode="r"), chunks=-1).rechunk(
        {0: options.batch}
    )
    # Dask sets OMP_NUM_THREADS=1 in its workers, so they do not compete for cores.
    cluster = LocalCluster(
        n_workers=options.workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        outputs = predict(client, network, inputs).compute()
    np.save(options.outputs, outputs)
    print(f"wrote {outputs.dtype}{list(outputs.shape)} to {options.outputs}")


if __name__ == "__main__":
    main()
