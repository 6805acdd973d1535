"""The other planners' environment."""

from _harness import peer_python

PACKAGES = ["llm-d-planner[estimation]==0.3.3", "transformers==5.27.1", "aiconfigurator-core==0.12.0", "kvfit==0.3.0"]


def planners_python():
    return peer_python("planners", *PACKAGES)
