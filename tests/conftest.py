import gc


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail a test that would be skipped.")
    parser.addoption(
        "--no-servers",
        action="store_true",
        help="Skip a test when it asks for PostgreSQL, Redis, nginx or Chromium.",
    )


def pytest_configure(config):
    # Imports and collection make many objects and little garbage.
    gc.disable()
    # xdist's controller runs no test, and the workers would wait seconds for its imports.
    if not config.getoption("numprocesses"):
        config.pluginmanager.import_plugin("tests.support.fixtures")


def pytest_collection_finish():
    gc.freeze()
    gc.enable()
