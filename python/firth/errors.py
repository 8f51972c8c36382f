"""What can go wrong. Each is also the built-in exception that one would catch for it."""


class FirthError(Exception):
    """The base of them all. Its message is the command line's."""

    def __str__(self) -> str:
        # KeyError would put it in quotes.
        return str(self.args[0])


class FileError(FirthError, OSError):
    """The operating system refused to read or write a file."""


class MissingFileError(FileError, FileNotFoundError):
    """There is no such file or folder."""


class FormatError(FirthError, ValueError):
    """A file does not hold what it should."""


class SettingError(FirthError, ValueError):
    """A setting or argument is unknown, out of range, unsupported, or at odds with another."""


class DataError(FirthError, ValueError):
    """The data is well formed, but the job cannot be done with it."""


class UnknownWordError(FirthError, KeyError):
    """A query names a word that the model lacks."""


class DeviceError(FirthError, RuntimeError):
    """There is no such device, or it failed."""


class TooBigError(FirthError, MemoryError):
    """The model does not fit in the device's memory."""


class DivergedError(FirthError, ArithmeticError):
    """The loss ran away, so nothing was saved."""
