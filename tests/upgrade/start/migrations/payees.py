from dqops.migrate import RecordError


def transform(record):
    if record["name"] is None:
        raise RecordError("no_name", "the payee has no name")
    return {"id": record["id"], "name": record.derive(str.title, "name")}
