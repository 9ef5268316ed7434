"""From text to vectors. No other package imports ONNX Runtime or the client of the hub."""
