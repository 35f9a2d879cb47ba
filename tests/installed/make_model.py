import numpy as np
import onnx

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    layer (float[4, 16] x) => (float[4, 24] y) { y = MatMul(x, weights) }""")
model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((16, 24), "f4"), "weights"))
onnx.save(model, "model.onnx")
