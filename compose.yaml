# Airflow with dqops, and one PostgreSQL for Airflow's database and a warehouse. For trying it out, on loopback.
# docs/install.md has the commands.
x-airflow: &airflow
  build: .
  environment:
    # `setup` writes this file, with new keys. With one each, no service could read what another had encrypted or signed.
    AIRFLOW_CONFIG: /opt/airflow/shared/airflow.cfg
    AIRFLOW__API__BASE_URL: http://localhost:8080
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api:8080/execution/
    AIRFLOW__CORE__LOAD_EXAMPLES: "false"
    AIRFLOW__CORE__PARALLELISM: "4"
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /opt/airflow/shared/passwords.json
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://postgres:${POSTGRES_PASSWORD}@postgres:5432/postgres
    AIRFLOW__DQOPS__POOL: dqops
    AIRFLOW__LOGGING__BASE_LOG_FOLDER: /opt/airflow/shared/logs
    AIRFLOW_CONN_DQOPS_WAREHOUSE: postgres://postgres:${POSTGRES_PASSWORD}@postgres:5432/warehouse
  volumes:
    - ${DQOPS_PROJECT:-./project}:/opt/airflow/project
    - airflow:/opt/airflow/shared
  user: "${AIRFLOW_UID:-50000}:0"
  depends_on:
    setup: {condition: service_completed_successfully}

services:
  postgres:
    image: postgres:18
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a random text of letters and digits in .env, as docs/install.md shows}
      POSTGRES_DB: warehouse
    volumes: [postgres:/var/lib/postgresql]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 2s
      retries: 30
  setup:
    <<: *airflow
    command: [bash, -c, "airflow db migrate && airflow pools set dqops 4 'Tasks on the warehouse' && dqops db upgrade"]
    depends_on:
      postgres: {condition: service_healthy}
  api:
    <<: *airflow
    command: [airflow, api-server]
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://localhost:8080/api/v2/monitor/health"]
      interval: 5s
      retries: 60
  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
  scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]
    depends_on:  # a task that starts before the API answers fails
      api: {condition: service_healthy}

volumes:
  postgres:
  airflow:
