"""Requests that Schemathesis makes of /openapi.json, right and wrong. `./dev openapi` runs this."""

import os
import subprocess

import pytest

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_no_route_fails_or_departs_from_its_description(serve, scripted, tmp_path):
    program = os.environ.get("SCORIA_SCHEMATHESIS") or pytest.skip("no Schemathesis: run `./dev openapi`")
    with serve(scripted, "--context", 512, "--pooling", "last", "--threads", 1, "--queue", 8) as server:
        command = [program, "run", server.url + "/openapi.json", "--header", f"Authorization: Bearer {server.key}"]
        command += ["--checks", CHECKS, "--max-examples", "100", "--suppress-health-check", "all"]
        command += ["--request-timeout", "300", "--continue-on-failure", "--no-color"]
        without_proxies = {**os.environ, "no_proxy": "*"}
        assert subprocess.run(command, cwd=tmp_path, env=without_proxies).returncode == 0
        described = server.http.get("/openapi.json").json()["paths"]
        assert [path for path in described if not server.metric("requests_total", route=path.partition("{")[0])] == []
        assert server.metric("requests_total", status="500") == 0
