"""Reinforcement learning: proximal policy optimisation (PPO) for agents that act at their own rates.

Nothing here knows of muscles. It meets the simulation only through the interfaces in `exo.agents`.
"""
