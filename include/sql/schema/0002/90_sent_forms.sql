-- The board's forms that were carried out in the last day, and the page that each led to.
create table dqops.sent_forms (
    digest text primary key,
    address text not null,
    sent_at timestamptz not null default now()
);
