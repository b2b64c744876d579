"""Explaining through a model server that takes 30 ms to answer.

python benchmarks/remote.py
"""

import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import Process

import numpy as np
import pandas as pd

import counterfoil as cf
from counterfoil.demos import credit

LATENCY = 0.03
FACTS = 1_000


def server_for(model):
    class Scoring(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            chances = model.predict_proba(pd.DataFrame(**body["dataframe_split"]))
            reply = json.dumps({"predictions": chances.tolist()}).encode()
            time.sleep(LATENCY)
            self.send_response(200)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *_):
            pass

    return ThreadingHTTPServer(("127.0.0.1", 0), Scoring)


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def main():
    demo = credit.build()
    server = server_for(demo.model)
    Process(target=server.serve_forever, daemon=True).start()
    policy = demo.explainer().policy.given()
    policy["outcome"]["classes"] = demo.model.classes_.tolist()
    explainer = cf.Explainer(f"http://127.0.0.1:{server.server_port}", demo.data, policy=policy)
    alone = [seconds(explainer.explain, demo.facts.iloc[[i]]) for i in range(21)][1:]
    print(f"One fact: {np.median(alone):.2f} s at the median, {max(alone):.2f} s at most")
    facts = demo.facts.sample(FACTS, replace=True, random_state=0).reset_index(drop=True)
    print(f"{FACTS:,} facts: {seconds(explainer.explain_many, facts):.1f} s")


if __name__ == "__main__":
    main()
