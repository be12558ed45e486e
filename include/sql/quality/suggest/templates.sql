-- name: published
select id, definition from dqops.rule_templates order by id;

-- name: publish
insert into dqops.rule_templates (id, definition, published_by) values (%(id)s, %(definition)s::json, %(user)s)
on conflict (id) do update set definition = excluded.definition, published_by = excluded.published_by, published_at = now();

-- name: withdraw
delete from dqops.rule_templates where id = %(id)s;

-- name: vectors
select text, vector from dqops.template_vectors where model = %(model)s;

-- name: forget_vectors
delete from dqops.template_vectors where model <> %(model)s or text <> all(%(texts)s);

-- name: store_vector
insert into dqops.template_vectors (text, model, vector) values (%s, %s, %b::real[]) on conflict (text) do nothing;
