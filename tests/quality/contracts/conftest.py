import pytest
import yaml


@pytest.fixture
def contract(project):
    """Write a contract whose other keys are given as YAML text, and return its path."""

    def write(body, name="shop", version="v3.1.0"):
        head = {"apiVersion": version, "kind": "DataContract", "id": name, "version": "1.0.0", "status": "active"}
        path = project.write(f"contracts/{name}.yaml", body)
        path.write_text(yaml.safe_dump(head) + path.read_text())
        return path

    return write
