"""A fitted model as one ONNX graph, for programs that have neither wass nor torch."""
