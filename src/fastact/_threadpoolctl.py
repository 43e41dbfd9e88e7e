"""Shows the pool to threadpoolctl. Importing this fails if that is not installed."""

from threadpoolctl import LibController, register

from . import _core


class Controller(LibController):  # type: ignore[misc]
    user_api = internal_api = "fastact"
    filename_prefixes = ("_core.",)
    check_symbols = ("fastact_get_num_threads",)

    def get_num_threads(self) -> int:
        return _core.get_num_threads()

    def set_num_threads(self, num_threads: int) -> None:
        _core.set_num_threads(min(num_threads, _core.MAX_THREADS))

    def get_version(self) -> str:
        from . import __version__

        return __version__


register(Controller)
