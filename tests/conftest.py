"""Makes our own faults fatal, and lets a second run take up the tests that a first one skipped."""

import os
from pathlib import Path

import pytest
from jitscope.faults import STRICT

# Commands that the tests start inherit it.
os.environ[STRICT] = "1"


def pytest_addoption(parser):
    parser.addoption("--list-skipped", type=Path, metavar="FILE", help="write what was skipped, for `pytest @FILE`")
    parser.addoption("--no-skips", action="store_true", help="count a skip as a failure")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _judged((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _judged((yield), collector.config)


def _judged(report, config):
    if report.skipped and not hasattr(report, "wasxfail") and config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"{report.longrepr[2]} (--no-skips)"
    return report


def pytest_terminal_summary(terminalreporter, config):
    if path := config.getoption("--list-skipped"):
        # Without parameters, which may differ where more is installed.
        tests = {report.nodeid.partition("[")[0] for report in terminalreporter.stats.get("skipped", [])}
        path.write_text("".join(f"{test}\n" for test in sorted(tests)), encoding="utf-8")
