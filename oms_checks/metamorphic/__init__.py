"""Metamorphic relations: change a project's inputs in a known way, and see how its outputs follow.

Each relation's module designs an experiment from a declaration. The lab runs its variants in
throwaway copies, and `trial` draws the conclusion. Nothing here changes the project.
"""
