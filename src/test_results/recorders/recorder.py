"""Appends what pytest and unittest run to the file RECORDS, in the form that records.rs reads."""
import os
import sys

# Taken now, since tests replace these.
_open, _write, _close = os.open, os.write, os.close


def record(**fields: object) -> None:
    try:
        file = _open(RECORDS, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            _write(file, (encode(fields) + "\n").encode())
        finally:
            _close(file)
    except OSError:
        pass


def encode(value: object) -> str:
    """JSON, without an import that a project's own json.py could answer."""
    if isinstance(value, dict):
        return "{" + ",".join(encode(key) + ":" + encode(item) for key, item in value.items()) + "}"
    text = str(value).encode(errors="replace").decode()
    return '"' + "".join("\\u%04x" % ord(c) if c < " " or c in '"\\' else c for c in text) + '"'


class PytestPlugin:
    is_recording = False

    def pytest_sessionstart(self, session: object) -> None:
        config = session.config
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        self.statuses = {}
        # A worker of xdist reports to its controller. A run inside a test is that test's business.
        is_inner = hasattr(config, "workerinput") or "PYTEST_CURRENT_TEST" in os.environ
        only_lists = any(getattr(config.option, name, False) for name in ("collectonly", "showfixtures", "setuponly"))
        self.is_recording = not is_inner and not only_lists
        if self.is_recording:
            record(runner="pytest", event="run")

    def pytest_collectreport(self, report: object) -> None:
        if report.failed:
            self.note(report.nodeid, "suite_failed")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.note(nodeid, "started")

    def pytest_runtest_logreport(self, report: object) -> None:
        is_subtest = hasattr(report, "context")
        if report.outcome == "rerun":
            self.statuses.pop(report.nodeid, None)
        elif report.failed:
            self.statuses[report.nodeid] = "failed"
        elif not is_subtest and (report.skipped or report.when == "call"):
            self.statuses.setdefault(report.nodeid, "skipped" if report.skipped else "passed")
        if report.when == "teardown" and report.nodeid in self.statuses:
            self.note(report.nodeid, self.statuses.pop(report.nodeid))

    def note(self, nodeid: str, event: str) -> None:
        if self.is_recording:
            file, _, name = nodeid.partition("::")
            record(runner="pytest", event=event, file=os.path.normpath(os.path.join(self.root, file)), name=name)


def watch_pytest(module: object) -> None:
    get_config = module.get_config

    def with_plugin(*arguments: object, **options: object) -> object:
        config = get_config(*arguments, **options)
        config.pluginmanager.register(PytestPlugin())
        return config

    module.get_config = with_plugin


def watch_unittest(module: object) -> None:
    runs = []
    statuses = {}

    def note(test: object, event: str) -> None:
        name = test.id()
        if name.startswith("unittest.loader."):
            # The stand-in for a module that could not be imported, or that skipped itself.
            name = name.split(".", 3)[-1]
            if event == "failed":
                record(runner="unittest", event="suite_failed", name=name)
            return
        file = getattr(sys.modules.get(type(test).__module__), "__file__", None) or ""
        record(runner="unittest", event=event, file=file, name=name.replace(type(test).__module__ + ".", "", 1))

    def on_start(test: object) -> None:
        statuses[id(test)] = "skipped"
        note(test, "started")

    def on_success(test: object) -> None:
        statuses[id(test)] = "passed"

    def on_failure(test: object, *_: object) -> None:
        if id(test) in statuses:
            statuses[id(test)] = "failed"
        else:
            record(runner="unittest", event="suite_failed", name=test.id())

    def on_subtest(test: object, _: object, error: object) -> None:
        if error:
            on_failure(test)
        elif statuses.get(id(test)) == "skipped":
            on_success(test)

    def before(method: str, observe: object) -> None:
        original = getattr(module.TextTestResult, method)

        def observed(result: object, *arguments: object, **options: object) -> object:
            try:
                if method == "startTestRun":
                    runs.append(result)
                # A run inside a test is that test's business.
                if runs == [result] and "PYTEST_CURRENT_TEST" not in os.environ:
                    observe(*arguments)
                if method == "stopTestRun":
                    runs.remove(result)
            except Exception:
                pass
            return original(result, *arguments, **options)

        setattr(module.TextTestResult, method, observed)

    before("startTestRun", lambda: record(runner="unittest", event="run"))
    before("startTest", on_start)
    before("addSuccess", on_success)
    before("addSubTest", on_subtest)
    for method in ("addError", "addFailure", "addUnexpectedSuccess"):
        before(method, on_failure)
    before("stopTest", lambda test: note(test, statuses.pop(id(test), "skipped")))
    before("stopTestRun", statuses.clear)


class Finder:
    """Calls a function on each of these modules once it is imported. A Python that runs no test imports nothing."""

    watchers = {"_pytest.config": watch_pytest, "unittest.runner": watch_unittest}

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> object:
        watch = cls.watchers.pop(name, None)
        if watch is None:
            return None
        from importlib import machinery, util

        spec = util.find_spec(name)
        if spec is None or type(spec.loader) is not machinery.SourceFileLoader:
            return spec
        execute = spec.loader.exec_module

        def execute_and_watch(module: object) -> None:
            execute(module)
            try:
                watch(module)
            except AttributeError:
                pass

        spec.loader.exec_module = execute_and_watch
        return spec


sys.meta_path.insert(0, Finder)
