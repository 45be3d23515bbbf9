"""One pair of networks in each form, and episode.c's environment.

All values are small multiples of a power of two, so every runner's arithmetic is exact.
"""

import sys

import numpy as np

AGENTS = {"node": 5, "task": 3}


def weights(agent):
    def table(rows, columns, salt):
        row, column = np.indices((rows, columns))
        return (((row * 7 + column * 13 + salt * 5) % 17 - 8) / 16).astype(np.float32)

    count = AGENTS[agent]
    return table(8, 6, count), table(6, count, count + 1)


def scores(features):
    first, second = weights(features["agent"])
    return np.maximum(np.asarray(features["state"], np.float32) @ first, 0) @ second


def expected_episode(steps):
    state, printed = [1, -2, 3, 0, 0, 0, 0, 0], []
    for step in range(steps):
        values = scores({"agent": "node" if step % 3 else "task", "state": state})
        if step % 3:
            values[step % 5] = -np.inf
        printed.append(action := int(np.argmax(values)))
        state = [((step * 11 + at * at * 3 + action * at) % 23 - 11) / 4 for at in range(8)]
    return printed + scores({"agent": "node", "state": state}).tolist()


def save_onnx(path, text, **constants):
    import onnx

    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17]>' + text)
    for name, value in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
    onnx.save(model, path)
    return path


def save_onnx_agents(folder):
    for agent, count in AGENTS.items():
        first, second = weights(agent)
        text = f"""network (float[N, 8] state) => (float[N, {count}] scores) {{
            sums = MatMul(state, first)
            hidden = Relu(sums)
            scores = MatMul(hidden, second)
        }}"""
        save_onnx(folder / f"{agent}.onnx", text, first=first, second=second)
    return folder


def save_tensorflow(folder):
    import tensorflow as tf

    module = tf.Module()
    module.weights = {agent: [tf.Variable(table) for table in weights(agent)] for agent in AGENTS}

    def network(first, second):
        @tf.function(input_signature=[tf.TensorSpec([None, 8], tf.float32, "state")])
        def run(state):
            return {"scores": tf.nn.relu(state @ first) @ second}

        return run

    @tf.function(
        input_signature=[
            tf.TensorSpec([None, None], tf.float32, "edges"),
            tf.TensorSpec([], tf.int64, "unused"),
        ]
    )
    def paths(edges, unused):
        return {"advice": edges @ edges, "a_count": tf.size(edges)}

    signatures = {agent: network(*module.weights[agent]) for agent in AGENTS}
    tf.saved_model.save(module, folder, {**signatures, "paths": paths})


if __name__ == "__main__":
    save_tensorflow(sys.argv[1])
