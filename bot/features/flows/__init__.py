"""Flows: stored state machines that only queue turns and host requests, and read how they ended.

A kind of flow is a `Plan` (plan.py). It decides inside one transaction, through a `FlowRun`, and
the engine (engine.py) then launches the steps that it asked for, stores it and draws its card.
"""
