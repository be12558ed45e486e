FROM apache/airflow:3.4.1

COPY requirements.txt /tmp/requirements.txt
RUN pip install --no-cache-dir --requirement /tmp/requirements.txt

COPY --chown=airflow:root . /tmp/dqops
RUN pip install --no-cache-dir --no-deps /tmp/dqops && cp /tmp/dqops/dags/*.py "${AIRFLOW_HOME}/dags/" && rm -r /tmp/dqops

# Mount your project here. The image may run as any user of group 0, so the group can write.
ENV DQOPS_PROJECT=/opt/airflow/project
RUN umask 0002 && mkdir "${DQOPS_PROJECT}" "${AIRFLOW_HOME}/shared"
