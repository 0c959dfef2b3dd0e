# SPDX-License-Identifier: MIT
"""The daemon follows the verdict that the hypervisor's package leaves."""

import os

from support.daemon import ROOT, Daemon

OUTDATED = "xenpmu_hypervisor_outdated"


def test_outdated_follows_the_state_file(tmp_path):
    state = tmp_path / "hypervisor"
    env = os.environ | {"STATE_DIRECTORY": str(tmp_path)}
    with Daemon(tmp_path, ROOT / "config/scenario-board.yaml", "interval: 50ms", env=env) as daemon:
        assert daemon.metrics().get(OUTDATED) is None

        state.write_text("4.17.5-1~pmu0.1.0 current\n")
        assert daemon.wait_for_value(OUTDATED) == 0
        assert daemon.metrics().value("xenpmu_hypervisor_reboot_required") == 0
        assert "rebuild" not in daemon.log

        state.write_text("4.17.5-1~pmu0.1.0 outdated\n")
        daemon.wait_for_metrics(lambda metrics: metrics.get(OUTDATED) == 1)
        daemon.wait_for_collections(2)
        assert daemon.log.count("rebuild") == 1

        state.write_text("4.17.7-1~pmu0.1.0 current\n")
        daemon.wait_for_metrics(lambda metrics: metrics.get(OUTDATED) == 0)

        state.unlink()
        daemon.wait_for_metrics(lambda metrics: metrics.get(OUTDATED) is None)
