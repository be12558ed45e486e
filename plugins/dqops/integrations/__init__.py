"""Clients for outside services, built on Airflow's connections."""
