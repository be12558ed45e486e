# Airflow with dqops, and one PostgreSQL for Airflow's database and a warehouse. For trying it out, on loopback.
#   export DQOPS_SECRET=$(openssl rand -hex 32); docker compose up
# The password of the user admin is in the log of the api service.
x-airflow: &airflow
  build: .
  environment:
    AIRFLOW__API__BASE_URL: http://localhost:8080
    AIRFLOW__API__SECRET_KEY: ${DQOPS_SECRET:?set DQOPS_SECRET to a long random text of letters and digits}
    AIRFLOW__API_AUTH__JWT_SECRET: ${DQOPS_SECRET}
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api:8080/execution/
    AIRFLOW__CORE__LOAD_EXAMPLES: "false"
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://postgres:${DQOPS_SECRET}@postgres/postgres
    AIRFLOW__DQOPS__POOL: dqops
    AIRFLOW_CONN_DQOPS_WAREHOUSE: postgres://postgres:${DQOPS_SECRET}@postgres/warehouse
  volumes:
    - ${DQOPS_PROJECT:-./project}:/opt/airflow/project
    - logs:/opt/airflow/logs
  user: "${AIRFLOW_UID:-50000}:0"
  depends_on:
    setup: {condition: service_completed_successfully}

services:
  postgres:
    image: postgres:18
    environment:
      POSTGRES_PASSWORD: ${DQOPS_SECRET}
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
    command: api-server
    ports: ["127.0.0.1:8080:8080"]
  scheduler:
    <<: *airflow
    command: scheduler
  dag-processor:
    <<: *airflow
    command: dag-processor

volumes:
  postgres:
  logs:
