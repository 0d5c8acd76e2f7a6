"""Starts the installed demo, and checks that it serves the console and an inbox."""

import re
import subprocess
import sys
from pathlib import Path

import httpx

command = [Path(sys.executable).with_name("paraph"), "demo", "--port", "0"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
    try:
        address = re.search(r"http://\S+:\d+", demo.stdout.readline())[0]
        with httpx.Client(base_url=address, trust_env=False) as client:
            script = re.search(r'<script[^>]* src="([^"]+)"', client.get("/").text)[1]
            client.get(script).raise_for_status()
            people = client.get("/console/config.json").json()["demo"]["identities"]
            token = next(each["token"] for each in people if each["id"] == "mona")
            answer = client.post(
                "/graphql",
                json={"query": "{ inbox { totalCount } }"},
                headers={"Authorization": f"Bearer {token}"},
            ).json()
            assert answer["data"]["inbox"]["totalCount"] > 0, answer
    finally:
        demo.terminate()
