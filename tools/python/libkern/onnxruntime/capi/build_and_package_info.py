from .._functions import VERSION

package_name, __version__, cuda_version = "onnxruntime", VERSION, None
