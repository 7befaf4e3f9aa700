"""envoy/monitoring/, on real Prometheus."""

import json
import re
import shutil
import subprocess
import urllib.parse
import uuid
from types import SimpleNamespace

import pytest
import yaml
from rate_limit import RateLimitService
from support import CHAT, documented, eventually, get, listens, post, sample

from tools import rig

pytestmark = pytest.mark.skipif(not shutil.which("promtool"), reason="needs Prometheus, which .ci/run installs")

ALERTS = rig.ROOT / "envoy/monitoring/alerts.yaml"
RULES = {rule["alert"]: rule for rule in yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]}
# By how much each counter rises in a minute.
HEALTHY = {
    'toolgate_requests_total{outcome="ok"}': 100,
    'toolgate_requests_total{outcome="upstream_error"}': 5,
    'toolgate_requests_total{outcome="refused"}': 5,
    'toolgate_promises_total{result="kept"}': 100,
    'toolgate_promises_total{result="unmet"}': 2,
    'toolgate_reasks_total{result="answered"}': 10,
    'toolgate_reasks_total{result="failed"}': 2,
    'toolgate_reasks_total{result="skipped"}': 0,
}
TROUBLE = {
    None: HEALTHY,
    "ToolgatePromisesBroken": HEALTHY | {'toolgate_promises_total{result="unmet"}': 10},
    "ToolgateReasksFailing": HEALTHY | {'toolgate_reasks_total{result="failed"}': 20},
    "ToolgateReasksSkipped": HEALTHY | {'toolgate_reasks_total{result="skipped"}': 1},
    "ToolgateErrors": HEALTHY | {'toolgate_requests_total{outcome="upstream_error"}': 20},
    "ToolgateRefusing": HEALTHY | {'toolgate_requests_total{outcome="refused"}': 20},
    "ToolgateAbsent": {"up": 0},
}


def test_each_alert_fires_for_its_own_trouble_and_no_other(tmp_path):
    def case(firing, rises):
        def expected(name):
            return [{"exp_labels": RULES[name]["labels"], "exp_annotations": RULES[name]["annotations"]}]

        checks = [{"eval_time": "40m", "alertname": it, "exp_alerts": expected(it) * (it == firing)} for it in RULES]
        series = [{"series": name, "values": f"0+{rise}x45"} for name, rise in rises.items()]
        return {"interval": "1m", "input_series": series, "alert_rule_test": checks}

    assert TROUBLE.keys() - {None} == RULES.keys()
    cases = {"rule_files": [str(ALERTS)], "tests": [case(*trouble) for trouble in TROUBLE.items()]}
    (tmp_path / "cases.yaml").write_text(json.dumps(cases))
    subprocess.run(["promtool", "test", "rules", tmp_path / "cases.yaml"], check=True)


def test_every_query_of_the_dashboard_and_the_alerts_finds_real_counters(upstream, tmp_path):
    panels = json.loads((rig.ROOT / "envoy/monitoring/dashboard.json").read_text())["panels"]
    drawn = [target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]]
    watched = re.findall(r"toolgate_\w+(?:\{.*?\})?", "".join(rule["expr"] for rule in RULES.values()))
    prometheus = SimpleNamespace(port=rig.free_port())

    def values(query):
        reply = get(prometheus, f"/api/v1/query?query={urllib.parse.quote(query)}")
        return [float(it["value"][1]) for it in reply.json["data"]["result"]] if reply.status == 200 else []

    def every_panel_shows_the_traffic():
        for direction in ("ignore 1", "ignore 3", "ignore 1] [stand-in: fail re-ask 429"):
            post(envoy, CHAT, sample(CHAT, f"{uuid.uuid4()} [stand-in: {direction}]"))
        post(envoy, CHAT, sample(CHAT, "A prompt that is cached. " * 1000, forced=False))
        post(envoy, CHAT, sample(CHAT, stream=True))
        post(envoy, CHAT, b"not JSON")
        blank = [query for query in drawn if not any(value > 0 for value in values(query))]
        print("still blank:", blank)
        return not blank

    with RateLimitService(yaml.safe_load(documented("ratelimit.yaml"))) as service:
        variables = {"RATE_LIMIT_HOST": "127.0.0.1", "RATE_LIMIT_PORT": str(service.port)}
        variables["SETTINGS"] = "models: {claude-sonnet-5-5: {prices: {input: 3, output: 15}}}"
        config = rig.shipped(f"http://127.0.0.1:{upstream.port}", "teams", CLIENT_KEYS="a: client-key", **variables)
        with rig.run(config) as envoy:
            job = {"job_name": "toolgate", "scrape_interval": "500ms", "metrics_path": "/stats/prometheus"}
            job["static_configs"] = [{"targets": [f"127.0.0.1:{envoy.admin_port}"]}]
            (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
            options = [f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data"]
            options += [f"--web.listen-address=127.0.0.1:{prometheus.port}"]
            with subprocess.Popen(["prometheus", *options]) as server:
                try:
                    eventually(lambda: listens(prometheus.port) and values("toolgate_requests_total"), 60)
                    eventually(every_panel_shows_the_traffic, 60)
                    assert [selector for selector in watched if not values(selector)] == []
                finally:
                    server.terminate()
