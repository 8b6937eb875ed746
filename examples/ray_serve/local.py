#!/usr/bin/env python3
"""Serve a model from several replicas on this machine, with a Ray that talks to nothing beyond it.

python local.py HuggingFaceTB/SmolLM2-135M-Instruct --replicas 2
"""

from __future__ import annotations

import argparse
import os
import secrets
import signal
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# Ray reads these when it is imported. Without the first, it finds its address by the route to a public DNS server.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))  # else it is a file in the home, which differs below

import ray
import replicas
from ray import serve

LOOPBACK = "127.0.0.1"


def bind_replicas_to_loopback() -> None:
    """Serve gives each replica a gRPC port on every interface, and has no setting for that."""
    from ray.serve._private import replica

    add_port = replica.add_port_to_grpc_server
    replica.add_port_to_grpc_server = lambda server, address: add_port(server, address.replace("[::]", LOOPBACK))


@contextmanager
def private_ray() -> Iterator[None]:
    # Even with statistics off, Ray asks the clouds' metadata services where it runs, unless it finds this file in its
    # home. So it gets a home of its own, and only its workers get the user's.
    home = str(Path.home())
    os.environ["PYTHONUSERBASE"] = site.getuserbase()
    with tempfile.TemporaryDirectory() as rays_home:
        Path(rays_home, "ray_bootstrap_config.yaml").write_text("{}")
        os.environ["HOME"] = rays_home
        try:
            ray.init(
                address="local",
                _node_ip_address=LOOPBACK,
                include_dashboard=False,
                resources={"TPU": 0},  # a TPU, too, is described by a metadata service
                runtime_env={"env_vars": {"HOME": home}, "worker_process_setup_hook": bind_replicas_to_loopback},
            )
            os.environ["HOME"] = home
            yield
        finally:
            os.environ["HOME"] = home
            ray.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="a GGUF file, a checkpoint folder, or owner/repo[:quant]")
    parser.add_argument("--replicas", type=int, default=2)
    parser.add_argument("--context", type=int)
    parser.add_argument("--threads", type=int, help="of each replica; on a CPU, give each its share of the cores")
    parser.add_argument("--port", type=int, default=8000)
    args = parser.parse_args()
    with private_ray(), suppress(KeyboardInterrupt):
        serve.start(http_options={"host": LOOPBACK, "port": args.port})
        serve.run(replicas.build(vars(args)))
        print(f"Serving at http://{LOOPBACK}:{args.port}/v1", flush=True)
        while True:
            signal.pause()


if __name__ == "__main__":
    main()
