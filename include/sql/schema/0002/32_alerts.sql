-- A channel that asked not to be sent anything for a while.
create table dqops.alert_pauses (
    channel text primary key,
    until timestamptz not null
);

-- How bad the problem was when it was muted. The mute ends if it gets worse.
alter table dqops.mutes add column severity dqops.severity not null default 'critical';
