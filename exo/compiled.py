"""The two decorators by which this package compiles functions with Numba, and the cache that they share.

A function that Python calls is `@compiled`, and a piece that only compiled code calls is `@inlined`. Either is called
a kernel. Compiling them all takes many seconds, so the machine code is kept on disk.

A kernel is quick to compile if it is made of plain loops, is always called with the same types, and takes many arrays
as one `exo.structs.Struct`. Each of numpy's functions that it calls is compiled too, even `np.zeros`.

Numba compiles a function again only when that function's own file changes, and would miss a change to a piece that it
calls in another file. So the cache's folder is named after a hash of all the files that such pieces are in.
"""

import atexit
import hashlib
import inspect
import os
import shutil
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any

import numba
from numba import extending, types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable
from platformdirs import user_cache_path

from exo.files import PACKAGE

SHARED = (
    "compiled.py",
    "structs.py",
    "sim/kernels/*.py",
    "envs/kernels.py",
    "envs/expectation.py",
    "device/kernels.py",
    "motion/kernels.py",
    "motion/ground.py",
    "body/quaternions.py",
    "rl/bfloat16.py",
)
"""The files whose code goes into other files' kernels, as patterns within the package. Add any new such file here."""
_numba_config: Any = numba.config
"""Numba's global settings, whose attributes a type checker cannot see."""
intrinsic: Callable[..., Any] = extending.intrinsic  # its own annotation counts the typing context as an argument


def _hash_of_shared_files() -> str:
    """Return a short name that changes whenever any of the `SHARED` files does."""
    digest = hashlib.sha256()
    for pattern in SHARED:
        for path in sorted(PACKAGE.glob(pattern)):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def _writable_cache(name: str) -> Path:
    """Return a folder of this name, in the first place that can be written to.

    The places are `NUMBA_CACHE_DIR` if it is set, the package, and the user's cache. In a container or on a cluster
    they may all be read-only. Then the folder is a temporary one, and a warning says so.
    """
    roots = [PACKAGE / "__pycache__", user_cache_path("exo") / "kernels"]
    if _numba_config.CACHE_DIR:
        roots.insert(0, Path(_numba_config.CACHE_DIR))
    for root in roots:
        folder = root / name
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()  # a folder that exists may still be read-only
            return folder
    temporary_root = tempfile.mkdtemp(prefix="exo-")
    os.environ["NUMBA_CACHE_DIR"] = temporary_root  # so that the processes that this one starts share it
    atexit.register(shutil.rmtree, temporary_root, ignore_errors=True)
    warnings.warn("There is nowhere to keep the kernels, so each run compiles them. Set NUMBA_CACHE_DIR.", stacklevel=1)
    return Path(temporary_root, name)


CACHE = _writable_cache(_hash_of_shared_files())
"""The folder in which the compiled kernels are kept."""


def compiled(function: Callable[..., Any], signature: tuple | None = None, **options: Any) -> Any:
    """Compile a function that Python calls, and keep the result in `CACHE`.

    The compiled function releases the global interpreter lock. It divides by zero as numpy does, with no exception.

    Args:
        function: The function to compile.
        signature: Numba's type for each argument, to compile it at once and for those alone. Without it, the function
            is compiled when it is first called, and again for each new combination of types.
        options: Further options of `numba.njit`.
    """
    # Numba reads its cache's folder as a function is decorated. Other packages' functions keep the usual one.
    usual_folder = _numba_config.CACHE_DIR
    _numba_config.CACHE_DIR = str(CACHE)
    try:
        options |= {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        return numba.njit(signature, **options)(function)
    finally:
        _numba_config.CACHE_DIR = usual_folder


@intrinsic
def optimise_for_size(_: Any) -> Any:
    """Keep LLVM from unrolling and vectorising the loops of the `compiled` function that calls this, and of its pieces.

    It suits a kernel whose loops are short, or work on `Lanes` already. That compiles sooner, and runs no slower.
    """

    def generate(context: Any, builder: Any, *_: Any) -> None:
        builder.function.attributes.add("optsize")

    return types.void(), generate


class _PieceLibrary(JITCodeLibrary):
    """The LLVM code of an `inlined` function, which is only ever copied into its callers.

    `numba.njit` would optimise it and make machine code of it, and then do both again at each level of its callers.
    """

    def _optimize_final_module(self) -> None:
        """Leave that to the `compiled` function that the code ends up in."""

    def _finalize_final_module(self) -> None:
        """Make no machine code."""
        self._finalized = True


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a function into the body of each kernel that calls it. Its parameters can have no defaults.

    It cannot allocate an array, because it does without Numba's counting of references, which would take longer than
    its arithmetic. And as it has no copy of its own to be linked to, it rounds alike whether its caller was just
    compiled or came from the cache.
    """
    parameters = inspect.signature(function)

    @cache
    def piece_for(*argument_types: Any) -> Any:
        """Return the function as LLVM code, for arguments of these types."""
        flags: Any = compiler.Flags()
        flags.nrt = False
        flags.forceinline = True
        flags.error_model = "numpy"
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = _PieceLibrary(target.codegen(), function.__qualname__)
        return compiler.compile_extra(typing, target, function, argument_types, None, flags, {}, library)

    @wraps(function)
    def signature_for(*by_position: Any, **by_name: Any) -> Any:
        return piece_for(*parameters.bind(*by_position, **by_name).args).signature

    def write_call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        piece = piece_for(*signature.args)
        context.add_linking_libs([piece.library])
        return context.call_internal(builder, piece.fndesc, signature, values)

    type_callable(function)(lambda _: signature_for)
    lower_builtin(function, types.VarArg(types.Any))(write_call)
    return function
