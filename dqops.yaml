# The example project, which `dqops demo` runs on generated data. docs/settings.md lists every key.
language: en

schedule:
  cron: "0 6 * * *"
  timezone: UTC
