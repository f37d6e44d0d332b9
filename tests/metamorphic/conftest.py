import pytest

# Relations start the pipeline hundreds of times, and a quarter of each run is garbage collection.
UNCOLLECTED = """\
if __name__ == "__main__":
    import atexit, gc
    gc.disable()
    atexit.register(gc.freeze)
"""


@pytest.fixture
def project_in(project_in):
    def copy(*arguments):
        project = project_in(*arguments)
        project.write("pipeline.py", UNCOLLECTED + (project.root / "pipeline.py").read_text())
        return project.seal()

    return copy
