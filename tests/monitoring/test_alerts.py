"""`promtool test rules`: each fault raises its own alert and no other."""

import json
import subprocess

import pytest
import yaml

from tests.support.samples import ROOT
from tests.support.servers import find_program

RULES_FILE = ROOT / "monitoring" / "alerts.yml"
[GROUP] = yaml.safe_load(RULES_FILE.read_text())["groups"]
ALERTS = [rule["alert"] for rule in GROUP["rules"]]

# In promtool's notation, "5+2x20" starts at 5 and grows by 2 in each of 20 minutes.
QUEUED = 'camelcards_jobs{status="queued"}'
QUEUED_BY_SHOP = 'camelcards_project_jobs{project="shop",status="queued"}'
QUEUED_BY_SCHOOL = 'camelcards_project_jobs{project="school",status="queued"}'
ERRORS = 'camelcards_requests_total{status="503"}'
HEALTHY = {
    "up": "1x20",
    "camelcards_database_writable": "1x20",
    "camelcards_broker_up": "1x20",
    "camelcards_workers": "2x20",
    QUEUED: "600x20",
    QUEUED_BY_SHOP: "600x20",
    "camelcards_oldest_queued_job_age_seconds": "20x20",
    "camelcards_oldest_pending_delivery_age_seconds": "60x20",
    "camelcards_job_retries_total": "7x10 9x9",
    'camelcards_requests_total{status="200"}': "0+100x20",
    ERRORS: "0+1x20",
}
BACKLOG = {
    QUEUED: "5010x20",
    QUEUED_BY_SHOP: "5000x20",
    QUEUED_BY_SCHOOL: "10x20",
    "camelcards_oldest_queued_job_age_seconds": "0+60x20",
}
DELIVERIES_OWED = {"camelcards_oldest_pending_delivery_age_seconds": "0+60x20"}
NO_WORKERS = {"camelcards_workers": "0x20", **BACKLOG, **DELIVERIES_OWED}

# Each has the series that differ from a healthy service's, and the alert that should fire.
SCENARIOS = {
    "healthy": ({}, None),
    "a worker restarts": ({"camelcards_workers": "1x19 0"}, None),
    "Redis fails over": ({"camelcards_broker_up": "1x19 0"}, None),
    "a large batch arrives": ({QUEUED: "0x17 5000x2", QUEUED_BY_SHOP: "0x17 5000x2"}, None),
    "database gone or schema behind": (
        dict.fromkeys(HEALTHY, "stale") | {"up": "0x20"},
        "CamelcardsDown",
    ),
    "full disk": (
        NO_WORKERS | {"camelcards_database_writable": "0x20", ERRORS: "0+100x20"},
        "CamelcardsCannotWrite",
    ),
    "Redis gone": (BACKLOG | {"camelcards_broker_up": "0x20"}, "CamelcardsBrokerDown"),
    "no workers, busy": (NO_WORKERS, "CamelcardsNoWorkers"),
    "no workers, idle": ({"camelcards_workers": "0x20"}, "CamelcardsNoWorkers"),
    "one project floods": (BACKLOG, "CamelcardsProjectFlooding"),
    "too few workers for all": (
        BACKLOG | {QUEUED: "9000x20", QUEUED_BY_SCHOOL: "4000x20"},
        "CamelcardsJobsWaiting",
    ),
    "workers die": ({"camelcards_job_retries_total": "0+1x20"}, "CamelcardsWorkersDying"),
    "failing duty": ({'camelcards_duty_failing{duty="x"}': "1x20"}, "CamelcardsDutyFailing"),
    "dead receiver": (DELIVERIES_OWED, "CamelcardsWebhooksStuck"),
    "overloaded API": ({ERRORS: "0+10x20"}, "CamelcardsServerErrors"),
}


def scraped_from_two_apis(values_by_series):
    for series, values in values_by_series.items():
        name, _, labels = series.removesuffix("}").partition("{")
        for instance in ("one", "two"):
            labelled = f'{name}{{job="camelcards",instance="{instance}",pod="{instance}",{labels}}}'
            yield {"series": labelled, "values": values}


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_fault_raises_its_own_alert_and_no_other(scenario, tmp_path):
    changes, alert = SCENARIOS[scenario]
    firing = {
        "expr": 'group by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "20m",
        "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
    }
    assert_queries_give([firing], HEALTHY | changes, tmp_path)


def test_the_dashboard_counts_each_request_and_each_job_once(tmp_path):
    panels = json.loads((RULES_FILE.parent / "dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    # Each API counts its own requests, but all report the same jobs.
    rates = {"camelcards_requests_total": 2, "camelcards_job_scoring_seconds_count": 1}
    expected = [
        {
            "expr": f"sum({query})".replace("$job", "camelcards").replace("$__rate_interval", "5m"),
            "eval_time": "20m",
            "exp_samples": [{"labels": "{}", "value": rate}],
        }
        for metric, rate in rates.items()
        for query in queries
        if metric in query
    ]
    assert len(expected) == 3
    one_a_second = dict.fromkeys((ERRORS, "camelcards_job_scoring_seconds_count"), "0+60x20")
    assert_queries_give(expected, one_a_second, tmp_path)


def assert_queries_give(expected, values_by_series, tmp_path):
    series = list(scraped_from_two_apis(values_by_series))
    test = {"interval": "1m", "input_series": series, "promql_expr_test": expected}
    file = tmp_path / "test.yml"
    file.write_text(yaml.safe_dump({"rule_files": [str(RULES_FILE)], "tests": [test]}))
    promtool = find_program("promtool", debian_package="prometheus")
    done = subprocess.run([promtool, "test", "rules", file], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_has_a_scenario():
    assert {alert for _, alert in SCENARIOS.values() if alert} == set(ALERTS)


def test_every_alert_says_what_is_wrong_and_what_to_do():
    for rule in GROUP["rules"]:
        assert set(rule["annotations"]) == {"summary", "description"}
