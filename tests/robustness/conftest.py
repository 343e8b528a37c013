from tests.report.conftest import command

__all__ = ["command"]
