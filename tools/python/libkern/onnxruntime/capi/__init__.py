"""The places from which programs import what ONNX Runtime's package does not show."""
