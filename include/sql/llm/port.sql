-- name: consents
select * from dqops.model_consents where revoked_at is null;

-- name: covering_consent
select id, granted_by, granted_at from dqops.model_consents
where revoked_at is null and purpose = %(purpose)s and model = %(model)s and sends = %(sends)s;

-- name: grant
insert into dqops.model_consents (purpose, model, sends, granted_by) values (%(purpose)s, %(model)s, %(sends)s, %(user)s);

-- name: revoke
update dqops.model_consents set revoked_by = %(user)s, revoked_at = now()
where purpose = %(purpose)s and revoked_at is null;

-- name: spent
select count(*) as calls, coalesce(sum(input_tokens + output_tokens), 0) as tokens
from dqops.model_calls where run_id = %(run_id)s;

-- name: start_call
insert into dqops.model_calls (consent_id, run_id, subject, input_tokens, output_tokens)
values (%(consent)s, %(run_id)s, %(subject)s, %(input)s, %(output)s)
returning id;

-- name: finish_call
-- A provider that reports no usage leaves the estimate standing.
update dqops.model_calls
set status = case when %(error)s::text is null then 'answered' else 'failed' end, error = %(error)s,
    input_tokens = coalesce(nullif(%(input)s, 0), input_tokens),
    output_tokens = coalesce(nullif(%(output)s, 0), output_tokens)
where id = %(id)s;

-- name: usage
select
    purpose, model, count(*) as calls, count(*) filter (where status <> 'answered') as failed,
    sum(input_tokens) as input_tokens, sum(output_tokens) as output_tokens
from dqops.model_calls as call
join dqops.model_consents as consent on consent.id = call.consent_id
where called_at > now() - make_interval(days => %(days)s)
group by purpose, model
order by purpose, model;
