"""Tell a person, once, about what the chain could not fix.

It also runs on a timer, which sends only what cannot wait: a chain gone silent, failed deliveries and review notices.
"""

from airflow.sdk import AssetOrTimeSchedule, CronTriggerTimetable

from dqops.operators import AlertOperator
from dqops.operators.dags import previous_asset, suite_dag

schedule = AssetOrTimeSchedule(
    assets=previous_asset("alert"),
    timetable=CronTriggerTimetable("*/15 * * * *", timezone="UTC"),
    batch_asset_events=False,
)

with suite_dag("alert", doc=__doc__, schedule=schedule, is_paused_upon_creation=False) as dag:
    AlertOperator(task_id="alert", on_timer=True, pool="default_pool")  # it must not queue behind a sweep
