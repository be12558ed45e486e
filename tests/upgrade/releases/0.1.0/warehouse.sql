-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA depot;

CREATE SCHEMA dqops;

CREATE SCHEMA dqops_staging;

CREATE SCHEMA dqops_store;

CREATE SCHEMA legacy;

CREATE SCHEMA mart;

CREATE SCHEMA raw;

CREATE SCHEMA shop;

CREATE TYPE dqops.severity AS ENUM (
    'info',
    'warn',
    'critical'
);

CREATE FUNCTION dqops.macro_coverage(resolved text) RETURNS bigint[]
    LANGUAGE sql IMMUTABLE
    AS $$
    select array(
        select regexp_match(left(marker, 40), '^(\d+) of (\d+)')::bigint[]
        from unnest((string_to_array(resolved, 'macro_coverage: kept '))[2:]) as marker
        where left(marker, 40) ~ '^\d+ of \d+'
    )
$$;

CREATE FUNCTION dqops.partitions(relation oid) RETURNS SETOF pg_class
    LANGUAGE sql STABLE
    AS $$
    with recursive tree (oid) as (
        select relation union all select i.inhrelid from tree join pg_catalog.pg_inherits as i on i.inhparent = tree.oid
    )
    select c.* from tree join pg_catalog.pg_class as c using (oid)
$$;

CREATE FUNCTION dqops.refuse_ledger_edit() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    raise exception 'The ledger is append-only.';
end
$$;

CREATE FUNCTION dqops.serves(mart text, shape integer) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER PARALLEL SAFE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    block record;
begin
    select * into block from dqops.blocked_marts where mart_id = mart;
    if found then
        raise insufficient_privilege using message = format(
            'mart.%s is blocked%s: %s', mart,
            case when block.blocked_by <> mart then format(' because mart.%s is', block.blocked_by) end, block.reason
        );
    end if;
    -- To a snapshot from before a change of shape, the new table would look empty.
    if not exists (select from dqops.mart_definitions where mart_id = mart and shape_version = shape) then
        raise serialization_failure using
            message = format('mart.%s was rebuilt in a new shape after this transaction began', mart),
            hint = 'Start the transaction again.';
    end if;
    return true;
end $$;

CREATE FUNCTION dqops.type_named(name text) RETURNS oid
    LANGUAGE plpgsql STABLE STRICT
    AS $$
begin
    return name::regtype::oid;
exception when others then
    return null;
end $$;

CREATE FUNCTION dqops.view_definition(relation oid) RETURNS text
    LANGUAGE plpgsql
    SET lock_timeout TO '100ms'
    AS $$
declare
    definition text;
begin
    definition := pg_catalog.pg_get_viewdef(relation, true);
    raise lock_not_available;
exception when lock_not_available or undefined_table then
    return definition;
end $$;

CREATE FUNCTION dqops.write_count(c pg_class) RETURNS text
    LANGUAGE sql STABLE
    AS $$
    select c.oid || '/' || c.relfilenode || '/'
        || (pg_stat_get_tuples_inserted(c.oid) + pg_stat_get_tuples_updated(c.oid) + pg_stat_get_tuples_deleted(c.oid))
$$;

CREATE FUNCTION dqops.write_signature(relation oid) RETURNS text
    LANGUAGE plpgsql STABLE STRICT
    AS $$
declare
    root pg_catalog.pg_class;
begin
    select * into root from pg_catalog.pg_class where oid = relation;
    if not root.relhassubclass then -- the same, in a third of the time
        return md5(dqops.write_count(root));
    end if;
    return (select md5(string_agg(dqops.write_count(p), ',' order by p.oid)) from dqops.partitions(relation) as p);
end $$;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE depot.parcels (
    parcel_id integer,
    parcel text,
    carrier text,
    net integer,
    tax integer,
    charged integer
);

CREATE TABLE dqops.accepted_rules (
    schema_name text NOT NULL,
    table_name text NOT NULL,
    rule_id text GENERATED ALWAYS AS ((rule ->> 'id'::text)) STORED NOT NULL,
    column_name text,
    rule json NOT NULL,
    accepted_by text NOT NULL,
    accepted_at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE TABLE dqops.alembic_version (
    version_num character varying(32) NOT NULL
);

CREATE TABLE dqops.alert_messages (
    id bigint NOT NULL,
    sent_at timestamp with time zone DEFAULT now() NOT NULL,
    channel text NOT NULL,
    text text NOT NULL
);

ALTER TABLE dqops.alert_messages ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dqops.alert_messages_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE dqops.alert_outbox (
    finding_id bigint NOT NULL,
    severity dqops.severity NOT NULL,
    channel text NOT NULL,
    status text DEFAULT 'queued'::text NOT NULL,
    queued_at timestamp with time zone DEFAULT now() NOT NULL,
    delivered_at timestamp with time zone,
    CONSTRAINT alert_outbox_status_check CHECK ((status = ANY (ARRAY['queued'::text, 'held'::text, 'sent'::text, 'counted'::text])))
);

CREATE TABLE dqops.audited_resources (
    resource_id text NOT NULL,
    hits_30d bigint NOT NULL,
    audited_at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE TABLE dqops.ingestion_findings (
    id bigint NOT NULL,
    resource_id text NOT NULL,
    mode text NOT NULL,
    detector text NOT NULL,
    finding_key text NOT NULL,
    input_hash bytea NOT NULL,
    episode integer NOT NULL,
    severity dqops.severity NOT NULL,
    code text NOT NULL,
    params jsonb NOT NULL,
    cause text NOT NULL,
    owner text,
    alert text NOT NULL,
    first_seen_at timestamp with time zone DEFAULT now() NOT NULL,
    last_seen_at timestamp with time zone DEFAULT now() NOT NULL,
    resolved_at timestamp with time zone,
    acknowledged_at timestamp with time zone,
    acknowledged_by text,
    CONSTRAINT ingestion_findings_alert_check CHECK ((alert = ANY (ARRAY['chain'::text, 'now'::text, 'never'::text])))
);

CREATE TABLE dqops.mutes (
    mode text NOT NULL,
    input_hash bytea NOT NULL,
    reason text NOT NULL,
    until timestamp with time zone NOT NULL,
    muted_by text NOT NULL
);

CREATE VIEW dqops.open_findings AS
 SELECT f.id,
    f.resource_id,
    f.mode,
    f.detector,
    f.finding_key,
    f.input_hash,
    f.episode,
    f.severity,
    f.code,
    f.params,
    f.cause,
    f.owner,
    f.alert,
    f.first_seen_at,
    f.last_seen_at,
    f.resolved_at,
    f.acknowledged_at,
    f.acknowledged_by,
    COALESCE(a.hits_30d, (0)::bigint) AS hits_30d,
    m.until AS muted_until,
    m.reason AS mute_reason
   FROM ((dqops.ingestion_findings f
     LEFT JOIN dqops.audited_resources a USING (resource_id))
     LEFT JOIN dqops.mutes m ON ((((m.mode = f.mode) AND (m.input_hash = f.input_hash)) AND (m.until > now()))))
  WHERE (f.resolved_at IS NULL);

CREATE VIEW dqops.alertable_findings AS
 SELECT open_findings.id,
    open_findings.resource_id,
    open_findings.mode,
    open_findings.detector,
    open_findings.finding_key,
    open_findings.input_hash,
    open_findings.episode,
    open_findings.severity,
    open_findings.code,
    open_findings.params,
    open_findings.cause,
    open_findings.owner,
    open_findings.alert,
    open_findings.first_seen_at,
    open_findings.last_seen_at,
    open_findings.resolved_at,
    open_findings.acknowledged_at,
    open_findings.acknowledged_by,
    open_findings.hits_30d,
    open_findings.muted_until,
    open_findings.mute_reason
   FROM dqops.open_findings
  WHERE ((open_findings.severity > 'info'::dqops.severity) AND (open_findings.alert <> 'never'::text) AND (open_findings.muted_until IS NULL) AND (open_findings.acknowledged_at IS NULL));

CREATE TABLE dqops.mart_definitions (
    mart_id text NOT NULL,
    version text,
    description text,
    domain text,
    sources jsonb DEFAULT '[]'::jsonb NOT NULL,
    canonical_columns jsonb DEFAULT '[]'::jsonb NOT NULL,
    expectations jsonb DEFAULT '{}'::jsonb NOT NULL,
    refresh_policy text DEFAULT 'manual'::text NOT NULL,
    serving_blocked boolean DEFAULT false NOT NULL,
    serving_blocked_reason text,
    sql_definition text,
    coverage bigint[] GENERATED ALWAYS AS (dqops.macro_coverage(sql_definition)) STORED,
    inputs_hash text,
    unique_index text[] DEFAULT '{}'::text[] NOT NULL,
    shape_version integer DEFAULT 0 NOT NULL,
    last_row_count bigint,
    last_refreshed_at timestamp with time zone,
    source_data_oldest timestamp with time zone,
    last_refresh_status text,
    CONSTRAINT mart_definitions_check CHECK (((NOT serving_blocked) OR (serving_blocked_reason IS NOT NULL)))
);

CREATE TABLE dqops.mart_sources (
    mart_id text NOT NULL,
    schema_name text NOT NULL,
    table_name text NOT NULL,
    upstream_mart text,
    version_id bigint,
    signature text
);

CREATE VIEW dqops.blocked_marts AS
 WITH RECURSIVE blocked(mart_id, blocked_by, reason) AS (
         SELECT mart_definitions.mart_id,
            mart_definitions.mart_id,
            mart_definitions.serving_blocked_reason
           FROM dqops.mart_definitions
          WHERE mart_definitions.serving_blocked
        UNION
         SELECT s.mart_id,
            b.blocked_by,
            b.reason
           FROM (blocked b
             JOIN dqops.mart_sources s ON ((s.upstream_mart = b.mart_id)))
        )
 SELECT DISTINCT ON (blocked.mart_id) blocked.mart_id,
    blocked.blocked_by,
    blocked.reason
   FROM blocked
  ORDER BY blocked.mart_id, (blocked.blocked_by <> blocked.mart_id), blocked.blocked_by;

CREATE TABLE dqops.canary_probes (
    portal text NOT NULL,
    resource_identity text NOT NULL,
    verdict text NOT NULL,
    problem jsonb,
    failures integer NOT NULL,
    probed_at timestamp with time zone DEFAULT now() NOT NULL,
    run_id text,
    CONSTRAINT canary_probes_verdict_check CHECK ((verdict = ANY (ARRAY['ok'::text, 'serving_html'::text, 'unreachable'::text, 'header_changed'::text])))
);

CREATE TABLE dqops.change_signatures (
    signature text NOT NULL,
    occurrences integer NOT NULL,
    resources text[] NOT NULL,
    lane text NOT NULL,
    measured_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT change_signatures_lane_check CHECK ((lane = ANY (ARRAY['data'::text, 'code'::text])))
);

CREATE TABLE dqops.check_results (
    run bigint NOT NULL,
    "position" integer NOT NULL,
    object_name text,
    schema_name text,
    table_name text,
    column_name text,
    check_id text NOT NULL,
    kind text NOT NULL,
    dimension text NOT NULL,
    severity text NOT NULL,
    origin text NOT NULL,
    description text,
    status text NOT NULL,
    value numeric,
    threshold text NOT NULL,
    failed_rows bigint,
    message jsonb,
    query text,
    CONSTRAINT check_results_status_check CHECK ((status = ANY (ARRAY['pass'::text, 'fail'::text, 'error'::text, 'skipped'::text])))
);

CREATE TABLE dqops.check_samples (
    run bigint NOT NULL,
    "position" integer NOT NULL,
    rows json NOT NULL,
    expires_at timestamp with time zone NOT NULL
);

CREATE TABLE dqops.code_drafts (
    id bigint NOT NULL,
    signature text NOT NULL,
    parser text NOT NULL,
    source text NOT NULL,
    diff text NOT NULL,
    drafted_for text NOT NULL,
    drafted_at timestamp with time zone DEFAULT now() NOT NULL
);

ALTER TABLE dqops.code_drafts ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dqops.code_drafts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE dqops.contract_objects (
    contract_id text NOT NULL,
    object_name text NOT NULL,
    last_run bigint NOT NULL,
    in_review boolean NOT NULL,
    ran_until timestamp with time zone
);

CREATE TABLE dqops.contract_reviews (
    id bigint NOT NULL,
    run bigint NOT NULL,
    assignee text,
    state text DEFAULT 'pending'::text NOT NULL,
    note text,
    decided_by text,
    decided_at timestamp with time zone,
    CONSTRAINT contract_reviews_state_check CHECK ((state = ANY (ARRAY['pending'::text, 'acknowledged'::text, 'approved'::text, 'needs_review'::text, 'denied'::text])))
);

ALTER TABLE dqops.contract_reviews ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dqops.contract_reviews_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE dqops.contract_runs (
    id bigint NOT NULL,
    contract_id text NOT NULL,
    contract_version text NOT NULL,
    run_id text NOT NULL,
    trigger text NOT NULL,
    objects text[] NOT NULL,
    started_at timestamp with time zone NOT NULL,
    finished_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    passed integer NOT NULL,
    failed integer NOT NULL,
    errors integer NOT NULL,
    skipped integer NOT NULL,
    score double precision,
    dimension_scores jsonb NOT NULL,
    has_results boolean DEFAULT true NOT NULL
);

ALTER TABLE dqops.contract_runs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dqops.contract_runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE VIEW dqops.contract_scores AS
 SELECT r.contract_id,
    r.id AS run,
    r.started_at,
    s.dimension,
    s.score
   FROM dqops.contract_runs r,
    LATERAL ( SELECT 'overall'::text AS dimension,
            r.score
        UNION ALL
         SELECT jsonb_each_text.key,
            (jsonb_each_text.value)::double precision AS value
           FROM jsonb_each_text(r.dimension_scores) jsonb_each_text(key, value)) s;

CREATE TABLE dqops.decisions (
    id bigint NOT NULL,
    decided_at timestamp with time zone DEFAULT now() NOT NULL,
    decided_by text NOT NULL,
    action text NOT NULL,
    subject text NOT NULL,
    detail jsonb NOT NULL
);

ALTER TABLE dqops.decisions ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dqops.decisions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE dqops.drift_verdicts (
    resource_id text NOT NULL,
    version integer NOT NULL,
    revision integer NOT NULL,
    reference_version integer NOT NULL,
    reference_revision integer NOT NULL,
    classified_at timestamp with time zone DEFAULT now() NOT NULL,
    verdict text NOT NULL,
    gate text,
    abstained text[] NOT NULL,
    signature text,
    breaking boolean NOT NULL,
    changes jsonb NOT NULL,
    reason jsonb NOT NULL,
    marts text[] NOT NULL,
    CONSTRAINT drift_verdicts_verdict_check CHECK ((verdict = ANY (ARRAY['no_change'::text, 'exonerated'::text, 'unattributable'::text, 'unexplained'::text])))
);

CREATE VIEW dqops.failing_rows AS
 SELECT r.contract_id,
    c.run,
    r.started_at,
    c.schema_name,
    c.table_name,
    c.column_name,
    c.check_id,
    failing_row.value AS failing_row
   FROM (((dqops.check_samples s
     JOIN dqops.check_results c USING (run, "position"))
     JOIN dqops.contract_runs r ON ((r.id = c.run)))
     CROSS JOIN LATERAL json_array_elements(s.rows) failing_row(value))
  WHERE (s.expires_at > now());

ALTER TABLE dqops.ingestion_findings ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dqops.ingestion_findings_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE dqops.schema_snapshots (
    resource_id text NOT NULL,
    version integer NOT NULL,
    revision integer NOT NULL,
    version_id bigint,
    taken_at timestamp with time zone DEFAULT now() NOT NULL,
    storage text,
    stamp text,
    provenance jsonb NOT NULL,
    fault text,
    notes integer NOT NULL,
    source text NOT NULL,
    profile json NOT NULL,
    accepted_by text
);

CREATE VIEW dqops.latest_verdicts AS
 SELECT verdict.resource_id,
    verdict.version,
    verdict.revision,
    verdict.reference_version,
    verdict.reference_revision,
    verdict.classified_at,
    verdict.verdict,
    verdict.gate,
    verdict.abstained,
    verdict.signature,
    verdict.breaking,
    verdict.changes,
    verdict.reason,
    verdict.marts,
    snapshot.version_id,
    snapshot.fault,
    snapshot.accepted_by
   FROM (dqops.drift_verdicts verdict
     JOIN dqops.schema_snapshots snapshot USING (resource_id, version, revision))
  WHERE (NOT (EXISTS ( SELECT
           FROM dqops.drift_verdicts later
          WHERE ((later.resource_id = verdict.resource_id) AND (ROW(later.version, later.revision) > ROW(verdict.version, verdict.revision))))));

CREATE TABLE dqops.ledger_attempts (
    id bigint NOT NULL,
    job text NOT NULL COLLATE pg_catalog."C",
    run_id text NOT NULL COLLATE pg_catalog."C",
    batch integer NOT NULL,
    record_key text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL,
    attempted_at timestamp with time zone DEFAULT now() NOT NULL,
    target_table text,
    target_id text,
    CONSTRAINT ledger_attempts_status_check CHECK ((status = ANY (ARRAY['succeeded'::text, 'failed'::text, 'skipped'::text])))
);

ALTER TABLE dqops.ledger_attempts ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME dqops.ledger_attempts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE dqops.ledger_changes (
    attempt_id bigint NOT NULL,
    target_id text,
    field text,
    value text,
    sources jsonb NOT NULL,
    functions text[] NOT NULL,
    count bigint NOT NULL,
    examples jsonb
);

CREATE TABLE dqops.ledger_errors (
    attempt_id bigint NOT NULL,
    tag text NOT NULL,
    exception_class text NOT NULL,
    detail text NOT NULL
);

CREATE TABLE dqops.live_versions (
    resource_identity text NOT NULL,
    version_id bigint NOT NULL
);

CREATE TABLE dqops.raw_table_versions (
    id bigint NOT NULL,
    resource_identity text NOT NULL,
    version integer NOT NULL,
    schema_name text NOT NULL,
    table_name text NOT NULL,
    storage text,
    status text DEFAULT 'accepted'::text NOT NULL,
    owned boolean DEFAULT false NOT NULL,
    loaded_at timestamp with time zone DEFAULT now() NOT NULL,
    registered_at timestamp with time zone DEFAULT now() NOT NULL,
    source_file_hash text,
    parser_version text,
    normalization_version text,
    parse_settings jsonb,
    layout jsonb,
    source_location text,
    evidence_address text,
    row_count bigint,
    rejection jsonb,
    doubts jsonb DEFAULT '[]'::jsonb NOT NULL,
    CONSTRAINT raw_table_versions_status_check CHECK ((status = ANY (ARRAY['accepted'::text, 'rejected'::text, 'reverted'::text]))),
    CONSTRAINT raw_table_versions_version_check CHECK ((version > 0))
);

CREATE VIEW dqops.live_tables AS
 SELECT v.resource_identity,
    v.schema_name,
    v.table_name,
    v.version,
    v.id AS version_id,
    v.loaded_at
   FROM (dqops.live_versions live
     JOIN dqops.raw_table_versions v ON ((v.id = live.version_id)));

CREATE TABLE dqops.mart_build_history (
    id bigint NOT NULL,
    mart_id text NOT NULL,
    built_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    status text NOT NULL,
    row_count bigint,
    seconds real,
    inputs_hash text,
    source_tables text[],
    error jsonb,
    CONSTRAINT mart_build_history_status_check CHECK ((status = ANY (ARRAY['built'::text, 'build_failed'::text, 'refresh_failed'::text])))
);

ALTER TABLE dqops.mart_build_history ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dqops.mart_build_history_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE VIEW dqops.mart_source_states AS
 SELECT s.mart_id,
    s.schema_name,
    s.table_name,
    s.upstream_mart,
    s.version_id,
    s.signature,
    used.resource_identity,
        CASE
            WHEN (s.upstream_mart IS NOT NULL) THEN 'current'::text
            WHEN ((live.version_id <> s.version_id) AND (live_table.oid IS NOT NULL)) THEN 'superseded'::text
            WHEN ((live_table.oid IS NULL) OR ((s.version_id IS NOT NULL) AND (live.version_id IS NULL))) THEN 'lost'::text
            ELSE 'current'::text
        END AS state,
    live_table.oid AS live_oid
   FROM (((dqops.mart_sources s
     LEFT JOIN dqops.raw_table_versions used ON ((used.id = s.version_id)))
     LEFT JOIN dqops.live_tables live USING (resource_identity))
     LEFT JOIN (pg_class live_table
     JOIN pg_namespace n ON ((n.oid = live_table.relnamespace))) ON (((n.nspname = (COALESCE(live.schema_name, s.schema_name))::name) AND (live_table.relname = (COALESCE(live.table_name, s.table_name))::name))));

CREATE TABLE dqops.model_calls (
    id bigint NOT NULL,
    consent_id bigint NOT NULL,
    run_id text NOT NULL,
    subject text NOT NULL,
    called_at timestamp with time zone DEFAULT now() NOT NULL,
    status text DEFAULT 'started'::text NOT NULL,
    input_tokens integer NOT NULL,
    output_tokens integer NOT NULL,
    error text,
    CONSTRAINT model_calls_status_check CHECK ((status = ANY (ARRAY['started'::text, 'answered'::text, 'failed'::text])))
);

ALTER TABLE dqops.model_calls ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dqops.model_calls_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE dqops.model_consents (
    id bigint NOT NULL,
    purpose text NOT NULL,
    model text NOT NULL,
    sends text NOT NULL,
    granted_by text NOT NULL,
    granted_at timestamp with time zone DEFAULT now() NOT NULL,
    revoked_by text,
    revoked_at timestamp with time zone
);

ALTER TABLE dqops.model_consents ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dqops.model_consents_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE dqops.observations (
    id bigint NOT NULL,
    resource_id text NOT NULL,
    build_id bigint,
    observed_at timestamp with time zone NOT NULL,
    row_count bigint NOT NULL,
    null_shares jsonb NOT NULL
);

ALTER TABLE dqops.observations ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dqops.observations_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE dqops.parse_repair_audit (
    id bigint NOT NULL,
    repair_id bigint NOT NULL,
    resource_id text NOT NULL,
    happened_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    run_id text NOT NULL,
    actor text,
    phase text NOT NULL,
    operation text NOT NULL,
    ok boolean NOT NULL,
    dry_run boolean NOT NULL,
    old_columns text[] NOT NULL,
    new_columns text[] NOT NULL,
    detail jsonb NOT NULL,
    CONSTRAINT parse_repair_audit_operation_check CHECK ((operation = ANY (ARRAY['apply'::text, 'dry_run'::text, 'skip'::text, 'reject'::text, 'revert'::text])))
);

ALTER TABLE dqops.parse_repair_audit ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dqops.parse_repair_audit_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE VIEW dqops.pending_alerts AS
 SELECT f.id,
    f.resource_id,
    f.mode,
    f.detector,
    f.finding_key,
    f.input_hash,
    f.episode,
    f.severity,
    f.code,
    f.params,
    f.cause,
    f.owner,
    f.alert,
    f.first_seen_at,
    f.last_seen_at,
    f.resolved_at,
    f.acknowledged_at,
    f.acknowledged_by,
    f.hits_30d,
    f.muted_until,
    f.mute_reason,
    ( SELECT max(o.status) AS max
           FROM dqops.alert_outbox o
          WHERE ((o.finding_id = f.id) AND (o.severity = f.severity))) AS status
   FROM dqops.alertable_findings f
  WHERE (NOT (EXISTS ( SELECT
           FROM dqops.alert_outbox told
          WHERE ((told.finding_id = f.id) AND (told.severity >= f.severity) AND (told.delivered_at IS NOT NULL)))));

CREATE TABLE dqops.query_analytics (
    queried_at timestamp with time zone DEFAULT now() NOT NULL,
    relation text NOT NULL
);

ALTER TABLE dqops.raw_table_versions ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dqops.raw_table_versions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE dqops.repair_autonomy (
    repair_class text NOT NULL,
    level text NOT NULL,
    changed_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT repair_autonomy_level_check CHECK ((level = ANY (ARRAY['report'::text, 'propose'::text, 'apply_known'::text, 'apply_broad'::text])))
);

CREATE TABLE dqops.repair_calibrations (
    id bigint NOT NULL,
    repair_class text NOT NULL,
    basis text DEFAULT 'planted'::text NOT NULL,
    measured_at timestamp with time zone DEFAULT now() NOT NULL,
    measured_by text NOT NULL,
    tables integer NOT NULL,
    planted integer NOT NULL,
    near_misses integer NOT NULL,
    repaired integer NOT NULL,
    wrong integer NOT NULL
);

ALTER TABLE dqops.repair_calibrations ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dqops.repair_calibrations_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE dqops.repairs (
    id bigint NOT NULL,
    resource_id text NOT NULL,
    version_id bigint NOT NULL,
    reference_version integer,
    repair_class text NOT NULL,
    signature text NOT NULL,
    tier text NOT NULL,
    status text NOT NULL,
    recipe jsonb,
    old_columns text[] NOT NULL,
    new_columns text[] NOT NULL,
    verification jsonb,
    reason jsonb,
    result_version_id bigint,
    previous_live_id bigint,
    decided_by text,
    approved_by text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    changed_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT repairs_status_check CHECK ((status = ANY (ARRAY['reported'::text, 'proposed'::text, 'applied'::text, 'refused'::text, 'rejected'::text, 'reverted'::text]))),
    CONSTRAINT repairs_tier_check CHECK ((tier = ANY (ARRAY['known'::text, 'model'::text])))
);

ALTER TABLE dqops.repairs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dqops.repairs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE dqops.rule_templates (
    id text NOT NULL,
    definition json NOT NULL,
    published_by text NOT NULL,
    published_at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE VIEW dqops.servable_marts AS
 SELECT m.mart_id,
    m.version,
    m.description,
    m.domain,
    m.canonical_columns,
    m.last_row_count,
    m.last_refreshed_at,
    m.source_data_oldest,
    (EXTRACT(day FROM (now() - m.source_data_oldest)))::integer AS data_age_days
   FROM dqops.mart_definitions m
  WHERE ((m.last_row_count > 0) AND (NOT (EXISTS ( SELECT
           FROM dqops.blocked_marts b
          WHERE (b.mart_id = m.mart_id)))) AND (EXISTS ( SELECT
           FROM (pg_class c
             JOIN pg_namespace n ON ((n.oid = c.relnamespace)))
          WHERE ((n.nspname = 'mart'::name) AND (c.relname = (m.mart_id)::name)))));

CREATE TABLE dqops.source_states (
    resource_identity text NOT NULL,
    outcome text NOT NULL,
    recipe text,
    problem jsonb,
    our_fault boolean DEFAULT false NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    failed_run text,
    unchanged_at timestamp with time zone,
    first_tried_at timestamp with time zone DEFAULT now() NOT NULL,
    tried_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT source_states_outcome_check CHECK ((outcome = ANY (ARRAY['running'::text, 'loaded'::text, 'unchanged'::text, 'rejected'::text, 'failed'::text])))
);

CREATE TABLE dqops.stage_runs (
    id bigint NOT NULL,
    stage text NOT NULL,
    run_id text NOT NULL,
    started_at timestamp with time zone NOT NULL,
    finished_at timestamp with time zone DEFAULT now() NOT NULL,
    summary jsonb NOT NULL,
    error text
);

ALTER TABLE dqops.stage_runs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dqops.stage_runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE SEQUENCE dqops.submission_ids
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

CREATE TABLE dqops.submission_jobs (
    id bigint DEFAULT nextval('dqops.submission_ids'::regclass) NOT NULL,
    submission_id bigint NOT NULL,
    name text NOT NULL,
    prerequisites text[] NOT NULL,
    state text NOT NULL,
    revision integer NOT NULL,
    location text,
    outcome jsonb NOT NULL,
    errors bigint NOT NULL,
    warnings bigint NOT NULL,
    staging_table text GENERATED ALWAYS AS ((outcome ->> 'table'::text)) STORED,
    CONSTRAINT submission_jobs_state_check CHECK ((state = ANY (ARRAY['waiting'::text, 'ready'::text, 'running'::text, 'finished'::text, 'invalid'::text, 'failed'::text])))
);

CREATE TABLE dqops.submissions (
    id bigint DEFAULT nextval('dqops.submission_ids'::regclass) NOT NULL,
    contract_id text NOT NULL,
    contract jsonb NOT NULL,
    request text,
    submitted_by text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE TABLE dqops.suggestion_runs (
    id bigint NOT NULL,
    target text NOT NULL,
    state text DEFAULT 'pending'::text NOT NULL,
    run_id text NOT NULL,
    started_by text NOT NULL,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    suggested integer,
    warnings jsonb DEFAULT '[]'::jsonb NOT NULL,
    error text,
    CONSTRAINT suggestion_runs_state_check CHECK ((state = ANY (ARRAY['pending'::text, 'suggesting'::text, 'suggested'::text, 'applying'::text, 'applied'::text, 'undone'::text, 'failed'::text])))
);

ALTER TABLE dqops.suggestion_runs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dqops.suggestion_runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE dqops.suggestions (
    id bigint NOT NULL,
    run bigint NOT NULL,
    schema_name text NOT NULL,
    table_name text NOT NULL,
    topic text[] NOT NULL,
    columns text[] NOT NULL,
    kind text NOT NULL,
    source text NOT NULL,
    template text,
    rationale jsonb NOT NULL,
    rule json NOT NULL,
    flags json NOT NULL,
    rows bigint NOT NULL,
    holds boolean NOT NULL,
    failing_rows bigint,
    samples json NOT NULL,
    status text DEFAULT 'pending'::text NOT NULL,
    edited_by text,
    decided_by text,
    decided_at timestamp with time zone,
    note text,
    contract_id text,
    CONSTRAINT suggestions_source_check CHECK ((source = ANY (ARRAY['profile'::text, 'schema'::text, 'template'::text, 'model'::text]))),
    CONSTRAINT suggestions_status_check CHECK ((status = ANY (ARRAY['pending'::text, 'accepted'::text, 'rejected'::text, 'exported'::text])))
);

ALTER TABLE dqops.suggestions ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dqops.suggestions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE dqops.template_vectors (
    text text NOT NULL,
    model text NOT NULL,
    vector real[] NOT NULL
);

CREATE UNLOGGED TABLE dqops_staging.s1_34bf6729f3c8 (
    row_number bigint NOT NULL,
    line bigint,
    account text,
    paid_on date,
    payee text,
    kind text,
    amount numeric,
    _flex text
)
WITH (autovacuum_enabled=off);

CREATE UNLOGGED TABLE dqops_staging.s1_c72523e5c776 (
    row_number bigint NOT NULL,
    account text,
    title text,
    appropriated numeric,
    spent numeric,
    balance numeric,
    _flex text
)
WITH (autovacuum_enabled=off);

CREATE UNLOGGED TABLE dqops_staging.s5_6e000defbc91 (
    row_number bigint NOT NULL,
    line bigint,
    account text,
    paid_on date,
    payee text,
    kind text,
    amount numeric,
    _flex text
)
WITH (autovacuum_enabled=off);

CREATE UNLOGGED TABLE dqops_staging.s5_9512b5e5b78c (
    row_number bigint NOT NULL,
    account text,
    title text,
    appropriated numeric,
    spent numeric,
    balance numeric,
    _flex text
)
WITH (autovacuum_enabled=off);

CREATE TABLE dqops_store.empty (
    n integer
);

CREATE TABLE dqops_store.fares (
    line text,
    fare numeric
);

CREATE TABLE dqops_store.network (
    days bigint
);

CREATE TABLE dqops_store.passengers (
    line text,
    days bigint,
    passengers numeric
);

CREATE TABLE dqops_store.sales (
    status text,
    total numeric
);

CREATE TABLE legacy.new_payees (
    id integer NOT NULL,
    name text NOT NULL
);

CREATE TABLE legacy.payees (
    id integer,
    name text
);

CREATE TABLE legacy.stations (
    code text,
    name text
);

CREATE VIEW mart.empty AS
 SELECT empty.n
   FROM dqops_store.empty
  WHERE dqops.serves('empty'::text, 1);

CREATE VIEW mart.fares AS
 SELECT fares.line,
    fares.fare
   FROM dqops_store.fares
  WHERE dqops.serves('fares'::text, 1);

CREATE VIEW mart.network AS
 SELECT network.days
   FROM dqops_store.network
  WHERE dqops.serves('network'::text, 1);

CREATE VIEW mart.passengers AS
 SELECT passengers.line,
    passengers.days,
    passengers.passengers
   FROM dqops_store.passengers
  WHERE dqops.serves('passengers'::text, 1);

COMMENT ON VIEW mart.passengers IS 'Passengers on each line.';

CREATE VIEW mart.sales AS
 SELECT sales.status,
    sales.total
   FROM dqops_store.sales
  WHERE dqops.serves('sales'::text, 1);

CREATE VIEW public.busy_lines AS
 SELECT passengers.line,
    passengers.days
   FROM mart.passengers
  WHERE (passengers.passengers > (0)::numeric);

CREATE TABLE raw.city_beds_22760a22_v1 (
    _row bigint NOT NULL,
    hospital text,
    beds text
);

CREATE TABLE raw.city_beds_22760a22_v2 (
    _row bigint NOT NULL
);

CREATE TABLE raw.city_permits_dbcb53b6_v1 (
    _row bigint NOT NULL,
    "Permiso" text,
    "Barrio" text,
    "Superficie" numeric
);

CREATE TABLE raw.transit_fares_02b5bd7a_v1 (
    _row bigint NOT NULL,
    ticket text,
    line text,
    fare text
);

CREATE TABLE raw.transit_fares_02b5bd7a_v2 (
    _row bigint NOT NULL,
    ticket text,
    railway text,
    fare text
);

CREATE TABLE raw.transit_trips_9c28f03b_v1 (
    _row bigint NOT NULL,
    day text,
    line text,
    passengers bigint
);

CREATE TABLE raw.transit_trips_9c28f03b_v2 (
    _row bigint NOT NULL,
    "Passengers by line" text,
    col_2 text,
    col_3 text
);

CREATE TABLE raw.transit_trips_9c28f03b_v3 (
    _row bigint,
    day text,
    line text,
    passengers bigint
);

CREATE TABLE shop.orders (
    order_id integer,
    email text,
    status text,
    total numeric
);

INSERT INTO depot.parcels (parcel_id, parcel, carrier, net, tax, charged) VALUES
	(1, 'P1007', 'rail', 47, 5, 52),
	(2, 'P1014', 'road', 34, 2, 36),
	(3, 'P1021', 'air', 21, 6, 27),
	(4, 'P1028', 'rail', 58, 3, 61),
	(5, 'P1035', 'road', 45, 7, 52),
	(6, 'P1042', 'air', 32, 4, 36),
	(7, 'P1049', 'rail', 19, 1, 20),
	(8, 'P1056', 'road', 56, 5, 61),
	(9, 'P1063', 'air', 43, 2, 45),
	(10, 'P1070', 'rail', 30, 6, 36),
	(11, 'P1077', 'road', 17, 3, 20),
	(12, 'P1084', 'air', 54, 7, 61),
	(13, 'P1091', 'rail', 41, 4, 45),
	(14, 'P1098', 'road', 28, 1, 29),
	(15, 'P1105', 'air', 15, 5, 20),
	(16, 'P1112', 'rail', 52, 2, 54),
	(17, 'P1119', 'road', 39, 6, 45),
	(18, 'P1126', 'air', 26, 3, 29),
	(19, 'P1133', 'rail', 13, 7, 20),
	(20, 'P1140', 'road', 50, 4, 54),
	(21, 'P1147', 'air', 37, 1, 38),
	(22, 'P1154', 'rail', 24, 5, 29),
	(23, 'P1161', 'road', 11, 2, 13),
	(24, 'P1168', 'air', 48, 6, 54),
	(25, 'P1175', 'rail', 35, 3, 38),
	(26, 'P1182', 'road', 22, 7, 29),
	(27, 'P1189', 'air', 59, 4, 63),
	(28, 'P1196', 'rail', 46, 1, 47),
	(29, 'P1203', 'road', 33, 5, 38),
	(30, 'P1210', 'air', 20, 2, 22),
	(31, 'P1217', 'rail', 57, 6, 63),
	(32, 'P1224', 'road', 44, 3, 47),
	(33, 'P1231', 'air', 31, 7, 38),
	(34, 'P1238', 'rail', 18, 4, 22),
	(35, 'P1245', 'road', 55, 1, 56),
	(36, 'P1252', 'air', 42, 5, 47),
	(37, 'P1259', 'rail', 29, 2, 31),
	(38, 'P1266', 'road', 16, 6, 22),
	(39, 'P1273', 'air', 53, 3, 56),
	(40, 'P1280', 'rail', 40, 7, 47),
	(41, 'P1287', 'road', 27, 4, 31),
	(42, 'P1294', 'air', 14, 1, 15),
	(43, 'P1301', 'rail', 51, 5, 56),
	(44, 'P1308', 'road', 38, 2, 40),
	(45, 'P1315', 'air', 25, 6, 31),
	(46, 'P1322', 'rail', 12, 3, 15),
	(47, 'P1329', 'road', 49, 7, 56),
	(48, 'P1336', 'air', 36, 4, 40),
	(49, 'P1343', 'rail', 23, 1, 24),
	(50, 'P1350', 'road', 10, 5, 15),
	(51, 'P1357', 'air', 47, 2, 49),
	(52, 'P1364', 'rail', 34, 6, 40),
	(53, 'P1371', 'road', 21, 3, 24),
	(54, 'P1378', 'air', 58, 7, 65),
	(55, 'P1385', 'rail', 45, 4, 49),
	(56, 'P1392', 'road', 32, 1, 33),
	(57, 'P1399', 'air', 19, 5, 24),
	(58, 'P1406', 'rail', 56, 2, 58),
	(59, 'P1413', 'road', 43, 6, 49),
	(60, 'P1420', 'air', 30, 3, 33),
	(61, 'P1427', 'rail', 17, 7, 24),
	(62, 'P1434', 'road', 54, 4, 58),
	(63, 'P1441', 'air', 41, 1, 42),
	(64, 'P1448', 'rail', 28, 5, 33),
	(65, 'P1455', 'road', 15, 2, 17),
	(66, 'P1462', 'air', 52, 6, 58),
	(67, 'P1469', 'rail', 39, 3, 42),
	(68, 'P1476', 'road', 26, 7, 33),
	(69, 'P1483', 'air', 13, 4, 17),
	(70, 'P1490', 'rail', 50, 1, 51),
	(71, 'P1497', 'road', 37, 5, 42),
	(72, 'P1504', 'air', 24, 2, 26),
	(73, 'P1511', 'rail', 11, 6, 17),
	(74, 'P1518', 'road', 48, 3, 51),
	(75, 'P1525', 'air', 35, 7, 42),
	(76, 'P1532', 'rail', 22, 4, 26),
	(77, 'P1539', 'road', 59, 1, 60),
	(78, 'P1546', 'air', 46, 5, 51),
	(79, 'P1553', 'rail', 33, 2, 35),
	(80, 'P1560', 'road', 20, 6, 26),
	(81, 'P1567', 'air', 57, 3, 60),
	(82, 'P1574', 'rail', 44, 7, 51),
	(83, 'P1581', 'road', 31, 4, 35),
	(84, 'P1588', 'air', 18, 1, 19),
	(85, 'P1595', 'rail', 55, 5, 60),
	(86, 'P1602', 'road', 42, 2, 44),
	(87, 'P1609', 'air', 29, 6, 35),
	(88, 'P1616', 'rail', 16, 3, 19),
	(89, 'P1623', 'road', 53, 7, 60),
	(90, 'P1630', 'air', 40, 4, 44),
	(91, 'P1637', 'rail', 27, 1, 28),
	(92, 'P1644', 'road', 14, 5, 19),
	(93, 'P1651', 'air', 51, 2, 53),
	(94, 'P1658', 'rail', 38, 6, 44),
	(95, 'P1665', 'road', 25, 3, 28),
	(96, 'P1672', 'air', 12, 7, 19),
	(97, 'P1679', 'rail', 49, 4, 53),
	(98, 'P1686', 'road', 36, 1, 37),
	(99, 'P1693', 'air', 23, 5, 28),
	(100, 'P1700', 'rail', 10, 2, 12),
	(101, 'P1707', 'road', 47, 6, 53),
	(102, 'P1714', 'air', 34, 3, 37),
	(103, 'P1721', 'rail', 21, 7, 28),
	(104, 'P1728', 'road', 58, 4, 62),
	(105, 'P1735', 'air', 45, 1, 46),
	(106, 'P1742', 'rail', 32, 5, 37),
	(107, 'P1749', 'road', 19, 2, 21),
	(108, 'P1756', 'air', 56, 6, 62),
	(109, 'P1763', 'rail', 43, 3, 46),
	(110, 'P1770', 'road', 30, 7, 37),
	(111, 'P1777', 'air', 17, 4, 21),
	(112, 'P1784', 'rail', 54, 1, 55),
	(113, 'P1791', 'road', 41, 5, 46),
	(114, 'P1798', 'air', 28, 2, 30),
	(115, 'P1805', 'rail', 15, 6, 21),
	(116, 'P1812', 'road', 52, 3, 55),
	(117, 'P1819', 'air', 39, 7, 46),
	(118, 'P1826', 'rail', 26, 4, 30),
	(119, 'P1833', 'road', 13, 1, 14),
	(120, 'P1840', 'air', 50, 5, 55);

INSERT INTO dqops.accepted_rules (schema_name, table_name, column_name, rule, accepted_by, accepted_at) VALUES
	('depot', 'parcels', 'parcel_id', '{"id": "parcels-parcel_id-unique", "metric": "duplicateValues", "mustBe": 0}', 'steward', '2027-01-02 17:05:23.483218+00'),
	('depot', 'parcels', 'parcel', '{"id": "parcels-parcel-parcel_code-pattern", "metric": "invalidValues", "arguments": {"pattern": "^P[0-9]{4}$"}, "mustBe": 0}', 'steward', '2027-01-02 17:05:23.483218+00'),
	('depot', 'parcels', 'parcel', '{"id": "parcels-parcel-not_null", "metric": "nullValues", "mustBe": 0}', 'steward', '2027-01-02 17:05:23.483218+00'),
	('depot', 'parcels', 'parcel', '{"id": "parcels-parcel-unique", "metric": "duplicateValues", "mustBe": 0}', 'steward', '2027-01-02 17:05:23.483218+00'),
	('depot', 'parcels', 'carrier', '{"id": "parcels-carrier-not_null", "metric": "nullValues", "mustBe": 0}', 'steward', '2027-01-02 17:05:23.483218+00'),
	('depot', 'parcels', 'carrier', '{"id": "parcels-carrier-values", "metric": "invalidValues", "arguments": {"validValues": ["air", "rail", "road"]}, "mustBe": 0}', 'steward', '2027-01-02 17:05:23.483218+00'),
	('depot', 'parcels', 'net', '{"id": "parcels-net-not_null", "metric": "nullValues", "mustBe": 0}', 'steward', '2027-01-02 17:05:23.483218+00'),
	('depot', 'parcels', 'net', '{"id": "parcels-net-range", "type": "custom", "engine": "dqops", "dimension": "conformity", "implementation": {"expect": "net between 0 and 160"}}', 'steward', '2027-01-02 17:05:23.483218+00'),
	('depot', 'parcels', 'tax', '{"id": "parcels-tax-not_null", "metric": "nullValues", "mustBe": 0}', 'steward', '2027-01-02 17:05:23.483218+00'),
	('depot', 'parcels', 'tax', '{"id": "parcels-tax-range", "type": "custom", "engine": "dqops", "dimension": "conformity", "implementation": {"expect": "tax between 0 and 19"}}', 'steward', '2027-01-02 17:05:23.483218+00'),
	('depot', 'parcels', 'charged', '{"id": "parcels-charged-not_null", "metric": "nullValues", "mustBe": 0}', 'steward', '2027-01-02 17:05:23.483218+00'),
	('depot', 'parcels', 'charged', '{"id": "parcels-charged-range", "type": "custom", "engine": "dqops", "dimension": "conformity", "implementation": {"expect": "charged between 0 and 180"}}', 'steward', '2027-01-02 17:05:23.483218+00'),
	('depot', 'parcels', NULL, '{"id": "parcels-carrier-net-unique", "metric": "duplicateValues", "arguments": {"properties": ["carrier", "net"]}, "mustBe": 0}', 'steward', '2027-01-02 17:05:23.483218+00'),
	('depot', 'parcels', NULL, '{"id": "parcels-charged-net-tax-relation", "type": "custom", "engine": "dqops", "dimension": "consistency", "implementation": {"expect": "charged = net + tax"}}', 'steward', '2027-01-02 17:05:23.483218+00'),
	('depot', 'parcels', NULL, '{"id": "parcels-row_count", "metric": "rowCount", "mustBeGreaterOrEqualTo": 80}', 'steward', '2027-01-02 17:05:23.483218+00');

INSERT INTO dqops.alembic_version (version_num) VALUES
	('0001');

INSERT INTO dqops.alert_messages (id, sent_at, channel, text) OVERRIDING SYSTEM VALUE VALUES
	(1, '2027-01-02 17:05:13.661588+00', 'telegram', 'dqops · new findings: 4

🔴 mart::passengers
• It holds 4 rows, and its file expects at least 10. [min_rows]
  → Look for a source that shrank or a filter that got stricter. If the data is right, lower min_rows.

🟡 city::permits
• Rows with fewer fields than the header were filled with NULL: 1, the first being row 6. [load_doubtful]
  → Check that the file was not cut short, and that the missing fields are the last ones.

Not shown here: 2 more, of which 0 critical. Critical ones follow with the next run.
All findings: dqops findings'),
	(2, '2027-01-02 17:05:17.279194+00', 'telegram', 'dqops · new findings: 8

🔴 transit::fares
• Since version 1: the values of line are now in railway. The parser (b6c6615d50415236) is the same, so the change is the source''s. Marts downstream: fares. [schema_drift]
  → See `dqops repair list` for a repair. If the change is meant, adapt what reads the table and run `dqops drift accept transit::fares`.
• Repair 1 (renamed_columns) of version 2 is verified, and waits for a person. [repair_waiting]
  → See it with `dqops repair show 1`; then approve or reject it.
• mart::fares: It is not being rebuilt, and still serves its last build: in transit::fares, the values of line are now in railway. [mart_held]
  → Approve a repair, change the mart''s SQL, or run `dqops drift accept transit::fares`. `dqops build fares` builds it regardless.
• mart::fares: Source tables with a newer version than it was built from: 1 of 1, such as transit::fares. [mart_sources_changed]
  → Run `dqops build fares`.

🔴 watch::shop.orders
• Since version 1: lost channel. Nothing records which parser made both versions, so the change cannot be attributed, and is not repaired. Marts downstream: sales. [schema_drift]
  → Correct what loads the table. If the change is meant, adapt what reads it and run `dqops drift accept watch::shop.orders`.

Not shown here: 3 more, of which 1 critical. Critical ones follow with the next run.
All findings: dqops findings'),
	(3, '2027-01-02 17:05:33.129882+00', 'telegram', 'dqops · new findings: 2

🔴 portal::city
• city::beds: files/beds.csv serves an HTML page instead of data. The table that was loaded before stays live. [serving_html]
  → Open the address in a browser: it may now ask for a login, or have moved.

🔴 contract::shop · for sales-data
• Contract shop needs review. It scored 80; checks that did not pass: 1, among them orders.total.range. [contract_review]
  → See the failing rows with `dqops review show 2`, then fix the data or the contract.

All findings: dqops findings');

INSERT INTO dqops.alert_outbox (finding_id, severity, channel, status, queued_at, delivered_at) VALUES
	(5, 'critical', 'telegram', 'sent', '2027-01-02 17:05:13.574315+00', '2027-01-02 17:05:13.661588+00'),
	(1, 'warn', 'telegram', 'sent', '2027-01-02 17:05:13.574315+00', '2027-01-02 17:05:13.661588+00'),
	(3, 'warn', 'telegram', 'counted', '2027-01-02 17:05:13.574315+00', '2027-01-02 17:05:13.661588+00'),
	(4, 'warn', 'telegram', 'counted', '2027-01-02 17:05:13.574315+00', '2027-01-02 17:05:13.661588+00'),
	(9, 'critical', 'telegram', 'sent', '2027-01-02 17:05:17.208448+00', '2027-01-02 17:05:17.279194+00'),
	(11, 'warn', 'telegram', 'sent', '2027-01-02 17:05:17.208448+00', '2027-01-02 17:05:17.279194+00'),
	(16, 'warn', 'telegram', 'sent', '2027-01-02 17:05:17.208448+00', '2027-01-02 17:05:17.279194+00'),
	(18, 'warn', 'telegram', 'sent', '2027-01-02 17:05:17.208448+00', '2027-01-02 17:05:17.279194+00'),
	(10, 'critical', 'telegram', 'sent', '2027-01-02 17:05:17.208448+00', '2027-01-02 17:05:17.279194+00'),
	(6, 'warn', 'telegram', 'counted', '2027-01-02 17:05:17.208448+00', '2027-01-02 17:05:17.279194+00'),
	(7, 'warn', 'telegram', 'counted', '2027-01-02 17:05:17.208448+00', '2027-01-02 17:05:17.279194+00'),
	(19, 'critical', 'telegram', 'sent', '2027-01-02 17:05:17.208448+00', '2027-01-02 17:05:33.129882+00'),
	(22, 'critical', 'telegram', 'sent', '2027-01-02 17:05:33.06268+00', '2027-01-02 17:05:33.129882+00');

INSERT INTO dqops.audited_resources (resource_id, hits_30d, audited_at) VALUES
	('mart::passengers', 1, '2027-01-02 17:05:29.87875+00'),
	('mart::broken', 0, '2027-01-02 17:05:29.87875+00'),
	('mart::empty', 0, '2027-01-02 17:05:29.87875+00'),
	('mart::fares', 0, '2027-01-02 17:05:29.87875+00'),
	('mart::network', 0, '2027-01-02 17:05:29.87875+00'),
	('mart::sales', 0, '2027-01-02 17:05:29.87875+00'),
	('watch::shop.orders', 0, '2027-01-02 17:05:29.87875+00');

INSERT INTO dqops.canary_probes (portal, resource_identity, verdict, problem, failures, probed_at, run_id) VALUES
	('transit', 'transit::fares', 'ok', NULL, 0, '2027-01-02 17:05:29.893283+00', 'cli__d9c01cf4545a4270b62555a6cbb475ce'),
	('city', 'city::beds', 'serving_html', '{"code": "intake.serving_html", "params": {"location": "files/beds.csv"}}', 3, '2027-01-02 17:05:29.893283+00', 'cli__d9c01cf4545a4270b62555a6cbb475ce');

INSERT INTO dqops.change_signatures (signature, occurrences, resources, lane, measured_at) VALUES
	('removal', 1, '{watch::shop.orders}', 'data', '2027-01-02 17:05:29.616386+00'),
	('renamed_columns', 1, '{transit::fares}', 'data', '2027-01-02 17:05:29.616386+00'),
	('reshape:html', 1, '{city::beds}', 'data', '2027-01-02 17:05:29.616386+00'),
	('title_as_columns', 1, '{transit::trips}', 'data', '2027-01-02 17:05:29.616386+00');

INSERT INTO dqops.check_results (run, "position", object_name, schema_name, table_name, column_name, check_id, kind, dimension, severity, origin, description, status, value, threshold, failed_rows, message, query) VALUES
	(1, 0, 'orders', 'shop', 'orders', 'email', 'orders.email.present', 'present', 'conformity', 'error', 'schema', NULL, 'pass', 0, '= 0', NULL, NULL, NULL),
	(1, 1, 'orders', 'shop', 'orders', 'email', 'orders.email.type', 'type', 'conformity', 'error', 'schema', NULL, 'pass', 0, '= 0', NULL, NULL, NULL),
	(1, 2, 'orders', 'shop', 'orders', 'total', 'orders.total.present', 'present', 'conformity', 'error', 'schema', NULL, 'pass', 0, '= 0', NULL, NULL, NULL),
	(1, 3, 'orders', 'shop', 'orders', 'total', 'orders.total.type', 'type', 'conformity', 'error', 'schema', NULL, 'pass', 0, '= 0', NULL, NULL, NULL),
	(1, 4, 'orders', 'shop', 'orders', 'total', 'orders.total.range', 'range', 'conformity', 'error', 'schema', NULL, 'fail', 1, '= 0', 1, '{"code": "checks.rows_failed", "params": {"rows": 1, "threshold": "= 0"}}', 'select * from "shop"."orders" where ("total" < 0 or "total" = ''NaN'')'),
	(1, 5, 'orders', 'shop', 'orders', NULL, 'in_prose', 'text', 'accuracy', 'error', 'authored', 'Orders are entered on the day.', 'skipped', NULL, '= 0', NULL, '{"code": "contracts.prose", "params": {}}', NULL),
	(2, 0, 'parcels', 'depot', 'parcels', 'carrier, net', 'parcels-carrier-net-unique', 'duplicateValues', 'uniqueness', 'error', 'suggestion', NULL, 'pass', 0, '= 0', 0, NULL, 'select "parcel_id", "parcel", "carrier", "net", "tax", "charged" from (select *, count(*) over (partition by "carrier" collate "C", "net") as _dq_copies from "depot"."parcels" where (not ("carrier" is null and "net" is null))) as _dq_counted where _dq_copies > 1'),
	(2, 1, 'parcels', 'depot', 'parcels', 'carrier', 'parcels-carrier-not_null', 'nullValues', 'completeness', 'error', 'suggestion', NULL, 'pass', 0, '= 0', 0, NULL, 'select * from "depot"."parcels" where ("carrier" is null)'),
	(2, 2, 'parcels', 'depot', 'parcels', 'carrier', 'parcels-carrier-values', 'invalidValues', 'conformity', 'error', 'suggestion', NULL, 'pass', 0, '= 0', 0, NULL, 'select * from "depot"."parcels" where (not ("carrier" collate "C" in (''air'', ''rail'', ''road'', ''air'', ''air'', ''air'', ''air'', ''air'', ''air'')))'),
	(2, 3, 'parcels', 'depot', 'parcels', NULL, 'parcels-charged-net-tax-relation', 'expect', 'consistency', 'error', 'suggestion', NULL, 'pass', 0, '= 0', 0, NULL, 'select * from "depot"."parcels" where (not (charged = net + tax))'),
	(2, 4, 'parcels', 'depot', 'parcels', 'charged', 'parcels-charged-not_null', 'nullValues', 'completeness', 'error', 'suggestion', NULL, 'pass', 0, '= 0', 0, NULL, 'select * from "depot"."parcels" where ("charged" is null)'),
	(2, 5, 'parcels', 'depot', 'parcels', 'charged', 'parcels-charged-range', 'expect', 'conformity', 'error', 'suggestion', NULL, 'pass', 0, '= 0', 0, NULL, 'select * from "depot"."parcels" where (not (charged between 0 and 180))'),
	(2, 6, 'parcels', 'depot', 'parcels', 'net', 'parcels-net-not_null', 'nullValues', 'completeness', 'error', 'suggestion', NULL, 'pass', 0, '= 0', 0, NULL, 'select * from "depot"."parcels" where ("net" is null)'),
	(2, 7, 'parcels', 'depot', 'parcels', 'net', 'parcels-net-range', 'expect', 'conformity', 'error', 'suggestion', NULL, 'pass', 0, '= 0', 0, NULL, 'select * from "depot"."parcels" where (not (net between 0 and 160))'),
	(2, 8, 'parcels', 'depot', 'parcels', 'parcel', 'parcels-parcel-not_null', 'nullValues', 'completeness', 'error', 'suggestion', NULL, 'pass', 0, '= 0', 0, NULL, 'select * from "depot"."parcels" where ("parcel" is null)'),
	(2, 9, 'parcels', 'depot', 'parcels', 'parcel', 'parcels-parcel-parcel_code-pattern', 'invalidValues', 'conformity', 'error', 'suggestion', NULL, 'pass', 0, '= 0', 0, NULL, 'select * from "depot"."parcels" where (not (octet_length("parcel") = 5 and "parcel" collate "C" like ''P%'' and length(rtrim(textsend("parcel"), ''0123456789'')) <= 1))'),
	(2, 10, 'parcels', 'depot', 'parcels', 'parcel', 'parcels-parcel-unique', 'duplicateValues', 'uniqueness', 'error', 'suggestion', NULL, 'pass', 0, '= 0', 0, NULL, 'select "parcel_id", "parcel", "carrier", "net", "tax", "charged" from (select *, count(*) over (partition by "parcel" collate "C") as _dq_copies from "depot"."parcels" where (not ("parcel" is null))) as _dq_counted where _dq_copies > 1'),
	(2, 11, 'parcels', 'depot', 'parcels', 'parcel_id', 'parcels-parcel_id-unique', 'duplicateValues', 'uniqueness', 'error', 'suggestion', NULL, 'pass', 0, '= 0', 0, NULL, 'select "parcel_id", "parcel", "carrier", "net", "tax", "charged" from (select *, count(*) over (partition by "parcel_id") as _dq_copies from "depot"."parcels" where (not ("parcel_id" is null))) as _dq_counted where _dq_copies > 1'),
	(2, 12, 'parcels', 'depot', 'parcels', NULL, 'parcels-row_count', 'rowCount', 'coverage', 'error', 'suggestion', NULL, 'pass', 120, '>= 80', NULL, NULL, NULL),
	(2, 13, 'parcels', 'depot', 'parcels', 'tax', 'parcels-tax-not_null', 'nullValues', 'completeness', 'error', 'suggestion', NULL, 'pass', 0, '= 0', 0, NULL, 'select * from "depot"."parcels" where ("tax" is null)'),
	(2, 14, 'parcels', 'depot', 'parcels', 'tax', 'parcels-tax-range', 'expect', 'conformity', 'error', 'suggestion', NULL, 'pass', 0, '= 0', 0, NULL, 'select * from "depot"."parcels" where (not (tax between 0 and 19))'),
	(3, 0, 'orders', 'shop', 'orders', 'email', 'orders.email.present', 'present', 'conformity', 'error', 'schema', NULL, 'pass', 0, '= 0', NULL, NULL, NULL),
	(3, 1, 'orders', 'shop', 'orders', 'email', 'orders.email.type', 'type', 'conformity', 'error', 'schema', NULL, 'pass', 0, '= 0', NULL, NULL, NULL),
	(3, 2, 'orders', 'shop', 'orders', 'total', 'orders.total.present', 'present', 'conformity', 'error', 'schema', NULL, 'pass', 0, '= 0', NULL, NULL, NULL),
	(3, 3, 'orders', 'shop', 'orders', 'total', 'orders.total.type', 'type', 'conformity', 'error', 'schema', NULL, 'pass', 0, '= 0', NULL, NULL, NULL),
	(3, 4, 'orders', 'shop', 'orders', 'total', 'orders.total.range', 'range', 'conformity', 'error', 'schema', NULL, 'fail', 1, '= 0', 1, '{"code": "checks.rows_failed", "params": {"rows": 1, "threshold": "= 0"}}', 'select * from "shop"."orders" where ("total" < 0 or "total" = ''NaN'')'),
	(3, 5, 'orders', 'shop', 'orders', NULL, 'in_prose', 'text', 'accuracy', 'error', 'authored', 'Orders are entered on the day.', 'skipped', NULL, '= 0', NULL, '{"code": "contracts.prose", "params": {}}', NULL);

INSERT INTO dqops.check_samples (run, "position", rows, expires_at) VALUES
	(1, 4, '[{"order_id": "7", "email": "***", "status": "paid", "total": "-5"}]', '2027-01-16 17:05:23.917121+00'),
	(3, 4, '[{"order_id": "7", "email": "***", "status": "paid", "total": "-5"}]', '2027-01-16 17:05:24.745089+00');

INSERT INTO dqops.contract_objects (contract_id, object_name, last_run, in_review, ran_until) VALUES
	('depot.parcels', 'parcels', 2, false, '2027-01-02 06:00:00+00'),
	('shop', 'orders', 3, true, '2027-01-02 06:00:00+00');

INSERT INTO dqops.contract_reviews (id, run, assignee, state, note, decided_by, decided_at) OVERRIDING SYSTEM VALUE VALUES
	(1, 1, 'sales-data', 'acknowledged', 'Order 7 is a refund.', 'steward', '2027-01-02 17:05:24.311948+00'),
	(2, 3, 'sales-data', 'pending', NULL, NULL, NULL);

INSERT INTO dqops.contract_runs (id, contract_id, contract_version, run_id, trigger, objects, started_at, finished_at, passed, failed, errors, skipped, score, dimension_scores, has_results) OVERRIDING SYSTEM VALUE VALUES
	(1, 'shop', '1.0.0', 'cli__488f085e30d0467b9e45c0c002a93c21', 'schedule', '{orders}', '2027-01-02 17:05:23.918421+00', '2027-01-02 17:05:23.930381+00', 4, 1, 0, 1, 80, '{"conformity": 80.0}', true),
	(2, 'depot.parcels', 'not exported', 'cli__488f085e30d0467b9e45c0c002a93c21', 'schedule', '{parcels}', '2027-01-02 17:05:23.93766+00', '2027-01-02 17:05:24.02026+00', 15, 0, 0, 0, 100, '{"coverage": 100.0, "conformity": 100.0, "uniqueness": 100.0, "consistency": 100.0, "completeness": 100.0}', true),
	(3, 'shop', '1.0.0', 'cli__574c340c93294cb588405c4c7858692f', 'manual', '{orders}', '2027-01-02 17:05:24.738007+00', '2027-01-02 17:05:24.745783+00', 4, 1, 0, 1, 80, '{"conformity": 80.0}', true);

INSERT INTO dqops.decisions (id, decided_at, decided_by, action, subject, detail) OVERRIDING SYSTEM VALUE VALUES
	(1, '2027-01-02 17:05:14.578766+00', 'steward', 'set_autonomy', 'class::renamed_columns', '{"bound": 0.0, "level": "propose", "measured": {"granted": "report", "planted": 0, "approved": 0, "overruled": 0, "repair_class": "renamed_columns", "calibrated_at": null, "planted_wrong": 0, "planted_repaired": 0}}'),
	(2, '2027-01-02 17:05:18.333265+00', 'steward', 'approve_repair', 'repair::2', '{"outcome": "applied"}'),
	(3, '2027-01-02 17:05:19.086634+00', 'steward', 'calibrate', 'class::title_as_columns', '{"measured": {"wrong": 0, "tables": 2, "planted": 4, "repaired": 4, "near_misses": 2, "repair_class": "title_as_columns"}}'),
	(4, '2027-01-02 17:05:19.437413+00', 'steward', 'publish_template', 'template::parcel_code', '{}'),
	(5, '2027-01-02 17:05:22.938255+00', 'steward', 'reject_suggestion', 'suggestion::1', '{"note": "Ids will be renumbered.", "rule": {"id": "parcels-parcel_id-positive_id-range", "type": "custom", "engine": "dqops", "dimension": "conformity", "implementation": {"expect": "parcel_id >= 0"}}}'),
	(6, '2027-01-02 17:05:23.483218+00', 'steward', 'accept_suggestion', 'suggestion::3', '{"note": null, "rule": {"id": "parcels-parcel_id-unique", "metric": "duplicateValues", "mustBe": 0}}'),
	(7, '2027-01-02 17:05:23.483218+00', 'steward', 'accept_suggestion', 'suggestion::4', '{"note": null, "rule": {"id": "parcels-parcel-parcel_code-pattern", "metric": "invalidValues", "mustBe": 0, "arguments": {"pattern": "^P[0-9]{4}$"}}}'),
	(8, '2027-01-02 17:05:23.483218+00', 'steward', 'accept_suggestion', 'suggestion::5', '{"note": null, "rule": {"id": "parcels-parcel-not_null", "metric": "nullValues", "mustBe": 0}}'),
	(9, '2027-01-02 17:05:23.483218+00', 'steward', 'accept_suggestion', 'suggestion::6', '{"note": null, "rule": {"id": "parcels-parcel-unique", "metric": "duplicateValues", "mustBe": 0}}'),
	(10, '2027-01-02 17:05:23.483218+00', 'steward', 'accept_suggestion', 'suggestion::7', '{"note": null, "rule": {"id": "parcels-carrier-not_null", "metric": "nullValues", "mustBe": 0}}'),
	(11, '2027-01-02 17:05:23.483218+00', 'steward', 'accept_suggestion', 'suggestion::8', '{"note": null, "rule": {"id": "parcels-carrier-values", "metric": "invalidValues", "mustBe": 0, "arguments": {"validValues": ["air", "rail", "road"]}}}'),
	(12, '2027-01-02 17:05:23.483218+00', 'steward', 'accept_suggestion', 'suggestion::9', '{"note": null, "rule": {"id": "parcels-net-not_null", "metric": "nullValues", "mustBe": 0}}'),
	(13, '2027-01-02 17:05:23.483218+00', 'steward', 'accept_suggestion', 'suggestion::10', '{"note": null, "rule": {"id": "parcels-net-range", "type": "custom", "engine": "dqops", "dimension": "conformity", "implementation": {"expect": "net between 0 and 160"}}}'),
	(14, '2027-01-02 17:05:23.483218+00', 'steward', 'accept_suggestion', 'suggestion::11', '{"note": null, "rule": {"id": "parcels-tax-not_null", "metric": "nullValues", "mustBe": 0}}'),
	(15, '2027-01-02 17:05:23.483218+00', 'steward', 'accept_suggestion', 'suggestion::12', '{"note": null, "rule": {"id": "parcels-tax-range", "type": "custom", "engine": "dqops", "dimension": "conformity", "implementation": {"expect": "tax between 0 and 19"}}}'),
	(16, '2027-01-02 17:05:23.483218+00', 'steward', 'accept_suggestion', 'suggestion::13', '{"note": null, "rule": {"id": "parcels-charged-not_null", "metric": "nullValues", "mustBe": 0}}'),
	(17, '2027-01-02 17:05:23.483218+00', 'steward', 'accept_suggestion', 'suggestion::14', '{"note": null, "rule": {"id": "parcels-charged-range", "type": "custom", "engine": "dqops", "dimension": "conformity", "implementation": {"expect": "charged between 0 and 180"}}}'),
	(18, '2027-01-02 17:05:23.483218+00', 'steward', 'accept_suggestion', 'suggestion::15', '{"note": null, "rule": {"id": "parcels-carrier-net-unique", "metric": "duplicateValues", "mustBe": 0, "arguments": {"properties": ["carrier", "net"]}}}'),
	(19, '2027-01-02 17:05:23.483218+00', 'steward', 'accept_suggestion', 'suggestion::16', '{"note": null, "rule": {"id": "parcels-charged-net-tax-relation", "type": "custom", "engine": "dqops", "dimension": "consistency", "implementation": {"expect": "charged = net + tax"}}}'),
	(20, '2027-01-02 17:05:23.483218+00', 'steward', 'accept_suggestion', 'suggestion::17', '{"note": null, "rule": {"id": "parcels-row_count", "metric": "rowCount", "mustBeGreaterOrEqualTo": 80}}'),
	(21, '2027-01-02 17:05:24.311948+00', 'steward', 'triage', 'review::1', '{"note": "Order 7 is a refund.", "state": "acknowledged"}'),
	(22, '2027-01-02 17:05:25.75271+00', 'steward', 'submit', 'submission::1', '{"files": {"lines": "/frozen_project/submissions/budget/lines.csv", "accounts": "/frozen_project/submissions/budget/accounts.csv"}}'),
	(23, '2027-01-02 17:05:27.085961+00', 'steward', 'submit', 'submission::5', '{"files": {"lines": "/frozen_project/submissions/budget/lines.csv", "accounts": "/frozen_project/submissions/budget/accounts.csv"}}'),
	(24, '2027-01-02 17:05:27.969634+00', 'steward', 'submit', 'submission::5', '{"files": {"lines": "/frozen_project/submissions/budget/lines_corrected.csv"}}'),
	(25, '2027-01-02 17:05:30.682377+00', 'steward', 'acknowledge', 'finding::35', '{}'),
	(26, '2027-01-02 17:05:31.099787+00', 'steward', 'mute', 'finding::36', '{"until": "2027-02-01T17:05:31.084265+00:00", "reason": "It is being filled."}');

INSERT INTO dqops.drift_verdicts (resource_id, version, revision, reference_version, reference_revision, classified_at, verdict, gate, abstained, signature, breaking, changes, reason, marts) VALUES
	('city::beds', 2, 0, 1, 0, '2027-01-02 17:05:15.327355+00', 'unexplained', NULL, '{}', 'reshape:html', true, '[{"code": "not_loaded", "kind": "reshape", "params": {"fault": "html", "names": []}, "columns": ["hospital", "beds"], "variant": "html"}]', '{"code": "drift.verdict", "params": {"why": {"code": "drift.unexplained", "params": {"parser": "b6c6615d50415236"}}, "changes": [{"code": "drift.not_loaded", "params": {"fault": "html", "names": [], "columns": ["hospital", "beds"]}}], "version": 1}}', '{}'),
	('transit::fares', 2, 0, 1, 0, '2027-01-02 17:05:15.327355+00', 'unexplained', NULL, '{}', 'renamed_columns', true, '[{"code": "renamed", "kind": "rename", "params": {"now": "railway"}, "columns": ["line"], "variant": ""}]', '{"code": "drift.verdict", "params": {"why": {"code": "drift.unexplained", "params": {"parser": "b6c6615d50415236"}}, "changes": [{"code": "drift.renamed", "params": {"now": "railway", "columns": ["line"]}}], "version": 1}}', '{fares}'),
	('transit::trips', 2, 0, 1, 0, '2027-01-02 17:05:15.327355+00', 'unexplained', NULL, '{}', 'title_as_columns', true, '[{"code": "header_broken", "kind": "reshape", "params": {"fault": "title_as_columns", "names": ["Passengers by line", "col_2", "col_3"]}, "columns": ["day", "line", "passengers"], "variant": "title_as_columns"}]', '{"code": "drift.verdict", "params": {"why": {"code": "drift.unexplained", "params": {"parser": "430bd4c75f97682a"}}, "changes": [{"code": "drift.header_broken", "params": {"fault": "title_as_columns", "names": ["Passengers by line", "col_2", "col_3"], "columns": ["day", "line", "passengers"]}}], "version": 1}}', '{network,passengers}'),
	('watch::shop.orders', 1, 1, 1, 0, '2027-01-02 17:05:15.327355+00', 'unattributable', NULL, '{G2,G1,G3}', 'removal', true, '[{"code": "removed", "kind": "removal", "params": {}, "columns": ["channel"], "variant": ""}]', '{"code": "drift.verdict", "params": {"why": {"code": "drift.unattributable", "params": {}}, "changes": [{"code": "drift.removed", "params": {"columns": ["channel"]}}], "version": 1}}', '{sales}'),
	('transit::trips', 3, 0, 1, 0, '2027-01-02 17:05:18.333265+00', 'no_change', NULL, '{}', NULL, false, '[]', '{"code": "drift.no_change", "params": {}}', '{}');

INSERT INTO dqops.ingestion_findings (id, resource_id, mode, detector, finding_key, input_hash, episode, severity, code, params, cause, owner, alert, first_seen_at, last_seen_at, resolved_at, acknowledged_at, acknowledged_by) OVERRIDING SYSTEM VALUE VALUES
	(3, 'mart::broken', 'mart_build', 'mart_build_failed', '', '\x0139890af1ddb2aeb00b1363f4a302e1f6e19b4d86ff179d900409e9b800bef0', 1, 'warn', 'marts.sql_failed', '{"error": "marts/broken.yaml:2: column \"no_such_column\" does not exist"}', 'mart::broken', NULL, 'chain', '2027-01-02 17:05:11.982518+00', '2027-01-02 17:05:11.982518+00', NULL, NULL, NULL),
	(11, 'transit::fares', 'repair', 'repair_waiting', '', '\x36a8bffe8714634224e50d5762661b8d9e2fba89fb8c853b496cf4f531032546', 1, 'warn', 'repair.waiting', '{"id": 1, "name": "renamed_columns", "version": 2}', 'transit::fares', NULL, 'chain', '2027-01-02 17:05:15.389241+00', '2027-01-02 17:05:15.389241+00', NULL, NULL, NULL),
	(16, 'mart::fares', 'mart_hold', 'mart_held', '', '\x557ea0895c1c5cb127f1923e735ad7fd00714b508dad6f47204e92be72b8e60a', 1, 'warn', 'drift.mart_held', '{"mart": "fares", "losses": [{"code": "drift.loss", "params": {"change": {"code": "drift.renamed", "params": {"now": "railway", "columns": ["line"]}}, "resource": "transit::fares"}}], "resource": "transit::fares"}', 'transit::fares', NULL, 'chain', '2027-01-02 17:05:15.56452+00', '2027-01-02 17:05:29.814885+00', NULL, NULL, NULL),
	(10, 'watch::shop.orders', 'drift', 'schema_drift', 'removal', '\x1c1b81561288fe44fa4751de42df38ec3be213c9150eb61fc41491a74a08e81c', 1, 'critical', 'drift.broke_unattributably', '{"marts": {"code": "drift.downstream", "params": {"marts": ["sales"]}}, "reason": {"code": "drift.verdict", "params": {"why": {"code": "drift.unattributable", "params": {}}, "changes": [{"code": "drift.removed", "params": {"columns": ["channel"]}}], "version": 1}}, "resource": "watch::shop.orders"}', 'watch::shop.orders', NULL, 'chain', '2027-01-02 17:05:15.327355+00', '2027-01-02 17:05:29.603957+00', NULL, NULL, NULL),
	(4, 'mart::broken', 'mart_audit', 'mart_missing', '', '\xbd00ec7a9e11719ad4c4b3014e442f519fa8042922a04b1cda5751ddf5bcea51', 1, 'warn', 'audit.never_built', '{"mart": "broken"}', 'mart::broken', NULL, 'chain', '2027-01-02 17:05:12.03919+00', '2027-01-02 17:05:29.87875+00', NULL, NULL, NULL),
	(12, 'transit::trips', 'repair', 'repair_waiting', '', '\x3d4a89fef20bb2a5b5985ddce8dbb441992e41ca5dae125d75ee1ba995506922', 1, 'info', 'repair.waiting', '{"id": 2, "name": "title_as_columns", "version": 2}', 'transit::trips', NULL, 'chain', '2027-01-02 17:05:15.414447+00', '2027-01-02 17:05:15.414447+00', '2027-01-02 17:05:18.333265+00', NULL, NULL),
	(7, 'transit::trips', 'ingest', 'load_rejected', '', '\x59394336c5af4b6702a3fe71cf871151d64019708ff2a2793912b16571d6326e', 1, 'warn', 'registry.title_as_columns', '{"names": ["Passengers by line", "col_2", "col_3"], "separator": "None"}', 'transit::trips', NULL, 'chain', '2027-01-02 17:05:15.146606+00', '2027-01-02 17:05:15.545144+00', '2027-01-02 17:05:18.333265+00', NULL, NULL),
	(21, 'contract::shop::orders', 'contracts', 'contract_check', 'orders.total.range', '\x288ba61137f861589d0a28e2d7f1e9682d23522f036eb514fa51451436314704', 1, 'critical', 'contracts.check_failed', '{"check": "orders.total.range", "table": "shop.orders", "reason": {"code": "checks.rows_failed", "params": {"rows": 1, "threshold": "= 0"}}, "contract": "shop"}', 'contract::shop', 'sales-data', 'never', '2027-01-02 17:05:23.917121+00', '2027-01-02 17:05:24.745089+00', NULL, NULL, NULL),
	(22, 'contract::shop', 'contracts', 'contract_review', '', '\xf92921b78f9d210169590b6bd23ec68f3b273f804266ed4603dad6d08dfcf1a3', 1, 'critical', 'contracts.review', '{"count": 1, "score": 80.0, "checks": ["orders.total.range"], "review": 2, "contract": "shop"}', 'contract::shop', 'sales-data', 'now', '2027-01-02 17:05:23.917121+00', '2027-01-02 17:05:24.745089+00', NULL, NULL, NULL),
	(9, 'transit::fares', 'drift', 'schema_drift', 'renamed_columns', '\xd6568c89a60007fb33cfe2b3b51132e104643f551020a316098495cfa3b3bcc7', 1, 'critical', 'drift.broke', '{"marts": {"code": "drift.downstream", "params": {"marts": ["fares"]}}, "reason": {"code": "drift.verdict", "params": {"why": {"code": "drift.unexplained", "params": {"parser": "b6c6615d50415236"}}, "changes": [{"code": "drift.renamed", "params": {"now": "railway", "columns": ["line"]}}], "version": 1}}, "resource": "transit::fares"}', 'transit::fares', NULL, 'chain', '2027-01-02 17:05:15.327355+00', '2027-01-02 17:05:29.603957+00', NULL, NULL, NULL),
	(6, 'city::beds', 'ingest', 'load_rejected', '', '\xa2d6381cc478855ccf3cec7ad6fc6e90d84166c4075d455adb728490f6c1c535', 1, 'warn', 'reader.html', '{}', 'portal::city', NULL, 'chain', '2027-01-02 17:05:15.146606+00', '2027-01-02 17:05:29.797314+00', NULL, NULL, NULL),
	(1, 'city::permits', 'ingest', 'load_doubtful', 'short_rows', '\xe447b9de7324e3410b59596b1d965af4f9cee8513eb081989dfe61e3c226caee', 1, 'warn', 'intake.short_rows', '{"row": 6, "rows": 1}', 'city::permits', NULL, 'chain', '2027-01-02 17:05:11.751371+00', '2027-01-02 17:05:29.797314+00', NULL, NULL, NULL),
	(18, 'mart::fares', 'mart_audit', 'mart_sources_changed', 'superseded', '\xf2d9c16c49bbae89861a1d15b0d8871661d4991739f0a3e9dd00b53f2b08608a', 1, 'warn', 'audit.superseded', '{"mart": "fares", "count": 1, "names": ["transit::fares"], "total": 1}', 'transit::fares', NULL, 'chain', '2027-01-02 17:05:15.627117+00', '2027-01-02 17:05:29.87875+00', NULL, NULL, NULL),
	(19, 'city::beds', 'canary', 'serving_html', '', '\xca7a80c0faa8c2b3fcd9795edf77392bcae0edb322dfa379de55428a871af904', 1, 'critical', 'intake.serving_html', '{"location": "files/beds.csv"}', 'portal::city', NULL, 'chain', '2027-01-02 17:05:15.641632+00', '2027-01-02 17:05:29.893283+00', NULL, NULL, NULL),
	(36, 'mart::empty', 'expectations', 'min_rows', '', '\x176c8036e3beec4c8b965ad1b9e90a04fcf6eb05546379313df0dc64d4646240', 1, 'critical', 'expectations.min_rows', '{"rows": null, "limit": 2, "query": null, "value": 1.0, "columns": []}', 'mart::empty', NULL, 'chain', '2027-01-02 17:05:29.950926+00', '2027-01-02 17:05:29.950926+00', NULL, NULL, NULL),
	(5, 'mart::passengers', 'expectations', 'min_rows', '', '\x6ac5a888796b8263a96d1e14cb8e4dffb2d1c46eda37601358f5bedf39bf9b38', 1, 'critical', 'expectations.min_rows', '{"rows": null, "limit": 10, "query": null, "value": 4.0, "columns": []}', 'mart::passengers', NULL, 'chain', '2027-01-02 17:05:12.083938+00', '2027-01-02 17:05:29.950926+00', NULL, NULL, NULL),
	(35, 'mart::empty', 'expectations', 'not_null', 'm', '\x8f362a0538a7cedb056847d0fb0afa66dba854d9ee49cbab889623f9ace3bbd7', 1, 'critical', 'expectations.no_column', '{"check": "not_null", "column": "m"}', 'mart::empty', NULL, 'chain', '2027-01-02 17:05:29.950926+00', '2027-01-02 17:05:29.950926+00', NULL, '2027-01-02 17:05:30.682377+00', 'steward');

INSERT INTO dqops.ledger_attempts (id, job, run_id, batch, record_key, status, attempted_at, target_table, target_id) VALUES
	(1, 'register', 'cli__c1a41995444b4135b4ff4b196a5cefc4', 1, 'transit::stations', 'succeeded', '2027-01-02 17:05:10.822327+00', '"legacy"."stations"', '1'),
	(2, 'ingest', 'cli__f86f2a074e444ea1a61ceb737cf4d4ab', 1, 'transit::fares', 'succeeded', '2027-01-02 17:05:11.688323+00', '"raw"."transit_fares_02b5bd7a_v1"', '1'),
	(3, 'ingest', 'cli__f86f2a074e444ea1a61ceb737cf4d4ab', 1, 'city::beds', 'succeeded', '2027-01-02 17:05:11.699091+00', '"raw"."city_beds_22760a22_v1"', '1'),
	(4, 'ingest', 'cli__f86f2a074e444ea1a61ceb737cf4d4ab', 1, 'transit::trips', 'succeeded', '2027-01-02 17:05:11.703519+00', '"raw"."transit_trips_9c28f03b_v1"', '1'),
	(5, 'ingest', 'cli__f86f2a074e444ea1a61ceb737cf4d4ab', 1, 'city::permits', 'succeeded', '2027-01-02 17:05:11.702934+00', '"raw"."city_permits_dbcb53b6_v1"', '1'),
	(6, 'ingest', 'cli__1df6ed2fcf84413f8d3ce9976c2fe221', 1, 'city::permits', 'skipped', '2027-01-02 17:05:15.088202+00', '"raw"."city_permits_dbcb53b6_v1"', '1'),
	(7, 'ingest', 'cli__1df6ed2fcf84413f8d3ce9976c2fe221', 1, 'city::beds', 'failed', '2027-01-02 17:05:15.088239+00', '"raw"."city_beds_22760a22_v2"', '2'),
	(8, 'ingest', 'cli__1df6ed2fcf84413f8d3ce9976c2fe221', 1, 'transit::trips', 'failed', '2027-01-02 17:05:15.076037+00', '"raw"."transit_trips_9c28f03b_v2"', '2'),
	(9, 'ingest', 'cli__1df6ed2fcf84413f8d3ce9976c2fe221', 1, 'transit::fares', 'succeeded', '2027-01-02 17:05:15.086773+00', '"raw"."transit_fares_02b5bd7a_v2"', '2'),
	(10, 'repair', 'cli__2820010e52c340adbb3e5e56b5bdd11a', 1, 'transit::trips', 'succeeded', '2027-01-02 17:05:18.333265+00', NULL, '2'),
	(11, 'submission:budget', 'cli__019537fe3e6e4610b2e35a0efdf6a925', 1, '1/accounts', 'succeeded', '2027-01-02 17:05:25.80652+00', 'dqops_staging.s1_c72523e5c776', NULL),
	(12, 'submission:budget', 'cli__019537fe3e6e4610b2e35a0efdf6a925', 1, '1/lines', 'failed', '2027-01-02 17:05:25.904151+00', 'dqops_staging.s1_34bf6729f3c8', NULL),
	(13, 'submission:budget', 'cli__ba66e19205744d4e9f9af25e3e98ef7d', 1, '5/accounts', 'succeeded', '2027-01-02 17:05:27.141604+00', 'dqops_staging.s5_9512b5e5b78c', NULL),
	(14, 'submission:budget', 'cli__ba66e19205744d4e9f9af25e3e98ef7d', 1, '5/lines', 'failed', '2027-01-02 17:05:27.263009+00', 'dqops_staging.s5_a92145c8210e', NULL),
	(15, 'submission:budget', 'cli__31028debeee342fdb7127ee20e4e7489', 1, '5/lines', 'succeeded', '2027-01-02 17:05:27.988482+00', 'dqops_staging.s5_6e000defbc91', NULL),
	(16, 'submission:budget', 'cli__31028debeee342fdb7127ee20e4e7489', 1, '5/accounts+lines', 'succeeded', '2027-01-02 17:05:28.062866+00', NULL, NULL),
	(17, 'migration:payees', 'cli__41d2a2f99be648b6b7cd5153f28fc703', 1, '1', 'succeeded', '2027-01-02 17:05:28.590306+00', '"legacy"."new_payees"', '1'),
	(18, 'migration:payees', 'cli__41d2a2f99be648b6b7cd5153f28fc703', 1, '2', 'failed', '2027-01-02 17:05:28.590306+00', NULL, NULL),
	(19, 'migration:payees', 'cli__41d2a2f99be648b6b7cd5153f28fc703', 1, '3', 'succeeded', '2027-01-02 17:05:28.590306+00', '"legacy"."new_payees"', '3'),
	(20, 'ingest', 'cli__d9c01cf4545a4270b62555a6cbb475ce', 1, 'transit::trips', 'skipped', '2027-01-02 17:05:29.449301+00', '"raw"."transit_trips_9c28f03b_v3"', '3'),
	(21, 'ingest', 'cli__d9c01cf4545a4270b62555a6cbb475ce', 1, 'transit::fares', 'skipped', '2027-01-02 17:05:29.445942+00', '"raw"."transit_fares_02b5bd7a_v2"', '2'),
	(22, 'ingest', 'cli__d9c01cf4545a4270b62555a6cbb475ce', 1, 'city::beds', 'failed', '2027-01-02 17:05:29.460906+00', '"raw"."city_beds_22760a22_v2"', '2'),
	(23, 'ingest', 'cli__d9c01cf4545a4270b62555a6cbb475ce', 1, 'city::permits', 'skipped', '2027-01-02 17:05:29.457888+00', '"raw"."city_permits_dbcb53b6_v1"', '1');

INSERT INTO dqops.ledger_changes (attempt_id, target_id, field, value, sources, functions, count, examples) VALUES
	(5, '1', NULL, NULL, '[]', '{drop_preamble}', 1, '[{"row": 1, "before": "Permisos"}]'),
	(5, '1', NULL, NULL, '[]', '{drop_blank}', 1, '[{"row": 2}]'),
	(5, '1', NULL, NULL, '[]', '{pad_short_row}', 1, '[{"row": 6}]'),
	(5, '1', 'Superficie', NULL, '[{"table": "city::permits", "value": null, "column": "Superficie"}]', '{read_number}', 1, '[{"row": 4, "after": "120.5", "before": "120,5"}]'),
	(5, '1', 'Barrio', NULL, '[{"table": "city::permits", "value": null, "column": "Barrio"}]', '{trim}', 1, '[{"row": 5, "after": "Agronomía", "before": " Agronomía"}]'),
	(8, '2', NULL, NULL, '[]', '{drop_blank}', 1, '[{"row": 2}]'),
	(8, '2', 'col_2', 'col_2', '[{"table": "transit::trips", "value": "", "column": ""}]', '{name_column}', 1, NULL),
	(8, '2', 'col_3', 'col_3', '[{"table": "transit::trips", "value": "", "column": ""}]', '{name_column}', 1, NULL),
	(10, '2', 'day', 'day', '[{"table": "transit_trips_9c28f03b_v2", "value": null, "column": "Passengers by line"}]', '{name_column}', 1, NULL),
	(10, '2', 'line', 'line', '[{"table": "transit_trips_9c28f03b_v2", "value": null, "column": "col_2"}]', '{name_column}', 1, NULL),
	(10, '2', 'passengers', 'passengers', '[{"table": "transit_trips_9c28f03b_v2", "value": null, "column": "col_3"}]', '{name_column}', 1, NULL),
	(10, '2', NULL, NULL, '[]', '{drop_row}', 1, '[{"row": 3, "before": "day | line | passengers"}]'),
	(17, '1', 'name', 'Rural Roads', '[{"table": "legacy.payees", "value": "rural roads", "column": "name"}]', '{title}', 1, NULL),
	(19, '3', 'name', 'School Meals', '[{"table": "legacy.payees", "value": "school meals", "column": "name"}]', '{title}', 1, NULL);

INSERT INTO dqops.ledger_errors (attempt_id, tag, exception_class, detail) VALUES
	(7, 'html', 'Refusal', 'The file is an HTML page, not data.'),
	(8, 'title_as_columns', 'Refusal', 'A title stands where the header should: Passengers by line, col_2, col_3.'),
	(12, 'type', 'Finding', '1 × paid_on The value is not a date, so the row was checked no further.'),
	(12, 'required', 'Finding', '1 × payee This field is required.'),
	(12, 'L2', 'Finding', '1 × amount, kind Only a refund may have a negative amount.'),
	(14, 'type', 'Finding', '1 × paid_on The value is not a date, so the row was checked no further.'),
	(14, 'required', 'Finding', '1 × payee This field is required.'),
	(14, 'L2', 'Finding', '1 × amount, kind Only a refund may have a negative amount.'),
	(18, 'no_name', 'RecordError', 'the payee has no name'),
	(22, 'html', 'Refusal', 'The file is an HTML page, not data.');

INSERT INTO dqops.live_versions (resource_identity, version_id) VALUES
	('transit::stations', 1),
	('city::beds', 3),
	('city::permits', 5),
	('transit::fares', 7),
	('transit::trips', 9);

INSERT INTO dqops.mart_build_history (id, mart_id, built_at, status, row_count, seconds, inputs_hash, source_tables, error) OVERRIDING SYSTEM VALUE VALUES
	(1, 'broken', '2027-01-02 17:05:11.982871+00', 'build_failed', NULL, NULL, '74b0c7ec242033dd52fc2bafe2f4beb82c8c88af606920f35351b59ccc0f553a', NULL, '{"code": "marts.sql_failed", "params": {"error": "marts/broken.yaml:2: column \"no_such_column\" does not exist"}}'),
	(2, 'fares', '2027-01-02 17:05:11.991677+00', 'built', 4, 0.006488227, '33e80c10e2a423b589c69a8836f7086404117bbb1a60196e94efce3c69280671', '{raw.transit_fares_02b5bd7a_v1}', NULL),
	(3, 'passengers', '2027-01-02 17:05:12.001126+00', 'built', 4, 0.00601771, '378f706faa4212330760c3ed281c5aa4acf0c6f3c4d0988717f471193b90d75c', '{raw.transit_trips_9c28f03b_v1}', NULL),
	(4, 'sales', '2027-01-02 17:05:12.010652+00', 'built', 3, 0.006706204, '4f62f148bb4a1ea89004d26c1d7f42b51109e81ad10a5fd43f7d2b8df6dee626', '{shop.orders}', NULL),
	(5, 'network', '2027-01-02 17:05:12.018001+00', 'built', 1, 0.004551648, '35d75dfd68767cfd08cceb4e2b38912e7a0890430401f461878041e6592d2bcf', '{dqops_store.passengers}', NULL),
	(6, 'sales', '2027-01-02 17:05:15.587215+00', 'built', 3, 0.010567005, '4f62f148bb4a1ea89004d26c1d7f42b51109e81ad10a5fd43f7d2b8df6dee626', '{shop.orders}', NULL),
	(7, 'empty', '2027-01-02 17:05:29.832341+00', 'built', 1, 0.007799036, '1862c86df6464b578afcbf0b92fb9d95a001c6af86049c6270a8fba738d9eace', NULL, NULL),
	(8, 'passengers', '2027-01-02 17:05:29.842154+00', 'built', 4, 0.005758941, 'bd9c179659f5c024e826521e176fae294de06dd34e08a1deef51f2d8f9863127', '{raw.transit_trips_9c28f03b_v3}', NULL),
	(9, 'network', '2027-01-02 17:05:29.853013+00', 'built', 1, 0.00737506, '35d75dfd68767cfd08cceb4e2b38912e7a0890430401f461878041e6592d2bcf', '{dqops_store.passengers}', NULL);

INSERT INTO dqops.mart_definitions (mart_id, version, description, domain, sources, canonical_columns, expectations, refresh_policy, serving_blocked, serving_blocked_reason, sql_definition, inputs_hash, unique_index, shape_version, last_row_count, last_refreshed_at, source_data_oldest, last_refresh_status) VALUES
	('empty', NULL, NULL, NULL, '[]', '[]', '{"min_rows": 2, "not_null": ["m"], "business_key": []}', 'on_upstream_change', false, NULL, 'select * from (
/* the mart''s own SQL */ select 1 as n
) as mart', '1862c86df6464b578afcbf0b92fb9d95a001c6af86049c6270a8fba738d9eace', '{}', 1, 1, '2027-01-02 17:05:29.832207+00', NULL, 'built'),
	('passengers', NULL, 'Passengers on each line.', NULL, '[]', '[]', '{"min_rows": 10, "not_null": ["line"], "business_key": []}', 'on_upstream_change', false, NULL, 'with _source_1 as not materialized (
select "day", "line", "passengers" from "raw"."transit_trips_9c28f03b_v3"
)
select * from (
/* the mart''s own SQL */ select line, count(*) as days, sum(passengers) as passengers from  _source_1  group by line
) as mart', 'bd9c179659f5c024e826521e176fae294de06dd34e08a1deef51f2d8f9863127', '{line}', 1, 4, '2027-01-02 17:05:29.842037+00', '2027-01-02 17:05:15.076037+00', 'built'),
	('network', NULL, NULL, NULL, '[]', '[]', '{"min_rows": null, "not_null": [], "business_key": []}', 'on_upstream_change', false, NULL, 'with _source_1 as not materialized (
select "line", "days", "passengers" from "dqops_store"."passengers"
)
select * from (
/* the mart''s own SQL */ select max(days) as days from  _source_1 
) as mart', '35d75dfd68767cfd08cceb4e2b38912e7a0890430401f461878041e6592d2bcf', '{}', 1, 1, '2027-01-02 17:05:29.852887+00', '2027-01-02 17:05:15.076037+00', 'built'),
	('broken', NULL, NULL, NULL, '[]', '[]', '{"min_rows": null, "not_null": [], "business_key": []}', 'on_upstream_change', false, NULL, NULL, NULL, '{}', 0, NULL, NULL, NULL, 'build_failed'),
	('fares', NULL, NULL, NULL, '[]', '[]', '{"min_rows": null, "not_null": [], "business_key": []}', 'on_upstream_change', false, NULL, 'with _source_1 as not materialized (
select "ticket", "line", "fare" from "raw"."transit_fares_02b5bd7a_v1"
)
select * from (
/* the mart''s own SQL */ select line, max(fare::numeric) as fare from  _source_1  group by line
) as mart', '33e80c10e2a423b589c69a8836f7086404117bbb1a60196e94efce3c69280671', '{}', 1, 4, '2027-01-02 17:05:11.991576+00', '2027-01-02 17:05:11.688323+00', 'built'),
	('sales', NULL, NULL, NULL, '[]', '[]', '{"min_rows": null, "not_null": [], "business_key": []}', 'on_upstream_change', true, 'Refunds are counted as sales.', 'select * from (
/* the mart''s own SQL */ select status, sum(total) as total from shop.orders group by status
) as mart', '4f62f148bb4a1ea89004d26c1d7f42b51109e81ad10a5fd43f7d2b8df6dee626', '{}', 1, 3, '2027-01-02 17:05:15.587092+00', NULL, 'built');

INSERT INTO dqops.mart_sources (mart_id, schema_name, table_name, upstream_mart, version_id, signature) VALUES
	('fares', 'raw', 'transit_fares_02b5bd7a_v1', NULL, 2, NULL),
	('sales', 'shop', 'orders', NULL, NULL, '2cfd78507b99e53670485d9a8281cdde'),
	('passengers', 'raw', 'transit_trips_9c28f03b_v3', NULL, 9, NULL),
	('network', 'dqops_store', 'passengers', 'passengers', NULL, NULL);

INSERT INTO dqops.mutes (mode, input_hash, reason, until, muted_by) VALUES
	('expectations', '\x176c8036e3beec4c8b965ad1b9e90a04fcf6eb05546379313df0dc64d4646240', 'It is being filled.', '2027-02-01 17:05:31.084265+00', 'steward');

INSERT INTO dqops.observations (id, resource_id, build_id, observed_at, row_count, null_shares) OVERRIDING SYSTEM VALUE VALUES
	(1, 'mart::fares', 2, '2027-01-02 17:05:11.991677+00', 4, '{}'),
	(2, 'mart::network', 5, '2027-01-02 17:05:12.018001+00', 1, '{}'),
	(3, 'mart::passengers', 3, '2027-01-02 17:05:12.001126+00', 4, '{}'),
	(4, 'mart::sales', 4, '2027-01-02 17:05:12.010652+00', 3, '{}'),
	(5, 'watch::shop.orders', NULL, '2027-01-02 17:05:12.082197+00', 20, '{"email": 0.0, "total": 0.0, "status": 0.0, "channel": 0.0, "order_id": 0.0}'),
	(9, 'mart::sales', 6, '2027-01-02 17:05:15.587215+00', 3, '{}'),
	(10, 'watch::shop.orders', NULL, '2027-01-02 17:05:15.674973+00', 20, '{"email": 0.0, "total": 0.0, "status": 0.0, "order_id": 0.0}'),
	(11, 'mart::empty', 7, '2027-01-02 17:05:29.832341+00', 1, '{}'),
	(13, 'mart::network', 9, '2027-01-02 17:05:29.853013+00', 1, '{}'),
	(14, 'mart::passengers', 8, '2027-01-02 17:05:29.842154+00', 4, '{}'),
	(16, 'watch::shop.orders', NULL, '2027-01-02 17:05:29.944267+00', 20, '{"email": 0.0, "total": 0.0, "status": 0.0, "order_id": 0.0}');

INSERT INTO dqops.parse_repair_audit (id, repair_id, resource_id, happened_at, run_id, actor, phase, operation, ok, dry_run, old_columns, new_columns, detail) OVERRIDING SYSTEM VALUE VALUES
	(1, 1, 'transit::fares', '2027-01-02 17:05:15.403415+00', 'cli__1df6ed2fcf84413f8d3ce9976c2fe221', NULL, 'renamed_columns', 'dry_run', true, true, '{ticket,railway,fare}', '{ticket,line,fare}', '{"after": 0.854, "before": 0.541, "version_id": 7}'),
	(2, 2, 'transit::trips', '2027-01-02 17:05:15.426765+00', 'cli__1df6ed2fcf84413f8d3ce9976c2fe221', NULL, 'title_as_columns', 'dry_run', true, true, '{"Passengers by line",col_2,col_3}', '{day,line,passengers}', '{"after": 0.954, "before": 0.0, "version_id": 8}'),
	(3, 2, 'transit::trips', '2027-01-02 17:05:18.412346+00', 'cli__2820010e52c340adbb3e5e56b5bdd11a', 'steward', 'title_as_columns', 'apply', true, false, '{"Passengers by line",col_2,col_3}', '{day,line,passengers}', '{"after": 0.954, "before": 0.0, "version_id": 8, "previous_live_id": 4, "result_version_id": 9}');

INSERT INTO dqops.query_analytics (queried_at, relation) VALUES
	('2027-01-02 17:05:14.073632+00', 'mart.passengers');

INSERT INTO dqops.raw_table_versions (id, resource_identity, version, schema_name, table_name, storage, status, owned, loaded_at, registered_at, source_file_hash, parser_version, normalization_version, parse_settings, layout, source_location, evidence_address, row_count, rejection, doubts) OVERRIDING SYSTEM VALUE VALUES
	(1, 'transit::stations', 1, 'legacy', 'stations', '18878/18878', 'accepted', false, '2027-01-02 17:05:10.822327+00', '2027-01-02 17:05:10.822327+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[]'),
	(2, 'transit::fares', 1, 'raw', 'transit_fares_02b5bd7a_v1', '19455/19455', 'accepted', true, '2027-01-02 17:05:11.688323+00', '2027-01-02 17:05:11.688323+00', '3ee6c00373e7c2148dac8bf3d75b72c250ac0da350cbff4efd8ad9c54867aa96', 'b6c6615d50415236', '7ea80f5dd823533e', '{}', '{"format": "text", "labels": ["ticket", "line", "fare"], "encoding": "utf-8", "separator": ",", "header_rows": [1]}', 'files/fares.csv', '/frozen_project/.dqops/evidence/3e/3ee6c00373e7c2148dac8bf3d75b72c250ac0da350cbff4efd8ad9c54867aa96', 40, NULL, '[]'),
	(3, 'city::beds', 1, 'raw', 'city_beds_22760a22_v1', '19460/19460', 'accepted', true, '2027-01-02 17:05:11.699091+00', '2027-01-02 17:05:11.699091+00', '34294639c8f0508ba8ad7c95aa7b796b14e2d0c9f163bea53ed66fe60a2110cb', 'b6c6615d50415236', '7ea80f5dd823533e', '{}', '{"format": "text", "labels": ["hospital", "beds"], "encoding": "utf-8", "separator": ",", "header_rows": [1]}', 'files/beds.csv', '/frozen_project/.dqops/evidence/34/34294639c8f0508ba8ad7c95aa7b796b14e2d0c9f163bea53ed66fe60a2110cb', 2, NULL, '[]'),
	(4, 'transit::trips', 1, 'raw', 'transit_trips_9c28f03b_v1', '19470/19470', 'accepted', true, '2027-01-02 17:05:11.703519+00', '2027-01-02 17:05:11.703519+00', '25bad4cbeddb9c6c556480a4d81fbc2fb85d25de54dc1d82c904d4c30b2287cc', '430bd4c75f97682a', '7ea80f5dd823533e', '{"types": {"passengers": "integer"}, "parser": "first_line:parse"}', '{"format": "parsed", "labels": ["day", "line", "passengers"], "header_rows": [1]}', 'files/trips.csv', '/frozen_project/.dqops/evidence/25/25bad4cbeddb9c6c556480a4d81fbc2fb85d25de54dc1d82c904d4c30b2287cc', 40, NULL, '[]'),
	(5, 'city::permits', 1, 'raw', 'city_permits_dbcb53b6_v1', '19465/19465', 'accepted', true, '2027-01-02 17:05:11.702934+00', '2027-01-02 17:05:11.702934+00', '3ac3aa1d8754510f7991207eaa92043ad327c68dec5dc85295d32339f1792655', 'b6c6615d50415236', '7ea80f5dd823533e', '{"types": {"Superficie": "number"}}', '{"format": "text", "labels": ["Permiso", "Barrio", "Superficie"], "encoding": "cp1252", "separator": ";", "spellings": {"Superficie": ","}, "header_rows": [3]}', 'files/permits.csv', '/frozen_project/.dqops/evidence/3a/3ac3aa1d8754510f7991207eaa92043ad327c68dec5dc85295d32339f1792655', 3, NULL, '[{"code": "intake.short_rows", "params": {"row": 6, "rows": 1}}]'),
	(6, 'city::beds', 2, 'raw', 'city_beds_22760a22_v2', '19537/19537', 'rejected', true, '2027-01-02 17:05:15.088239+00', '2027-01-02 17:05:15.088239+00', '692937b971affc9cddcd88d7352c3b3050c8702156560e90b8806f8b06f20eac', 'b6c6615d50415236', '7ea80f5dd823533e', '{}', NULL, 'files/beds.csv', '/frozen_project/.dqops/evidence/69/692937b971affc9cddcd88d7352c3b3050c8702156560e90b8806f8b06f20eac', 0, '{"code": "reader.html", "params": {}}', '[]'),
	(7, 'transit::fares', 2, 'raw', 'transit_fares_02b5bd7a_v2', '19540/19540', 'accepted', true, '2027-01-02 17:05:15.086773+00', '2027-01-02 17:05:15.086773+00', 'b2751ba98d970bde73a681f2f4fd4fd19f7320507b69f6052fb753397826f0d3', 'b6c6615d50415236', '7ea80f5dd823533e', '{}', '{"format": "text", "labels": ["ticket", "railway", "fare"], "encoding": "utf-8", "separator": ",", "header_rows": [1]}', 'files/fares.csv', '/frozen_project/.dqops/evidence/b2/b2751ba98d970bde73a681f2f4fd4fd19f7320507b69f6052fb753397826f0d3', 44, NULL, '[]'),
	(8, 'transit::trips', 2, 'raw', 'transit_trips_9c28f03b_v2', '19532/19532', 'rejected', true, '2027-01-02 17:05:15.076037+00', '2027-01-02 17:05:15.076037+00', 'd96e17a27f69829727232f4030bd233eaf57acf481bd1b22e48d34a343afe960', '430bd4c75f97682a', '7ea80f5dd823533e', '{"types": {"passengers": "integer"}, "parser": "first_line:parse"}', '{"format": "parsed", "labels": ["Passengers by line", "", ""], "header_rows": [1]}', 'files/trips.csv', '/frozen_project/.dqops/evidence/d9/d96e17a27f69829727232f4030bd233eaf57acf481bd1b22e48d34a343afe960', 45, '{"code": "registry.title_as_columns", "params": {"names": ["Passengers by line", "col_2", "col_3"], "separator": "None"}}', '[]'),
	(9, 'transit::trips', 3, 'raw', 'transit_trips_9c28f03b_v3', '19564/19564', 'accepted', true, '2027-01-02 17:05:15.076037+00', '2027-01-02 17:05:18.333265+00', 'd96e17a27f69829727232f4030bd233eaf57acf481bd1b22e48d34a343afe960', '430bd4c75f97682a', '7ea80f5dd823533e', '{"types": {"passengers": "integer"}, "parser": "first_line:parse"}', '{"repair_of": 2, "spellings": {}}', 'files/trips.csv', '/frozen_project/.dqops/evidence/d9/d96e17a27f69829727232f4030bd233eaf57acf481bd1b22e48d34a343afe960', 44, NULL, '[]');

INSERT INTO dqops.repair_autonomy (repair_class, level, changed_at) VALUES
	('renamed_columns', 'propose', '2027-01-02 17:05:14.578766+00');

INSERT INTO dqops.repair_calibrations (id, repair_class, basis, measured_at, measured_by, tables, planted, near_misses, repaired, wrong) OVERRIDING SYSTEM VALUE VALUES
	(1, 'title_as_columns', 'planted', '2027-01-02 17:05:19.086634+00', 'steward', 2, 4, 2, 4, 0);

INSERT INTO dqops.repairs (id, resource_id, version_id, reference_version, repair_class, signature, tier, status, recipe, old_columns, new_columns, verification, reason, result_version_id, previous_live_id, decided_by, approved_by, created_at, changed_at) OVERRIDING SYSTEM VALUE VALUES
	(1, 'transit::fares', 7, 1, 'renamed_columns', 'renamed_columns', 'known', 'proposed', '{"recode": false, "columns": [{"name": "ticket", "field": null, "label": "ticket", "source": "ticket"}, {"name": "line", "field": null, "label": "railway", "source": "railway"}, {"name": "fare", "field": null, "label": "fare", "source": "fare"}], "dropped": [], "by_values": true, "first_row": null, "separator": null}', '{ticket,railway,fare}', '{ticket,line,fare}', '{"rows": 44, "after": 0.854, "before": 0.541, "doubts": [], "scores": [{"after": 0.705, "before": 0.705, "column": "ticket"}, {"after": 0.938, "before": 0.0, "column": "line"}, {"after": 0.918, "before": 0.918, "column": "fare"}], "rows_after": [["T-0", "Harbour", "2.64"], ["T-1", "Valley", "7.85"], ["T-2", "Valley", "3.76"], ["T-3", "Airport", "6.25"], ["T-4", "Airport", "9.00"]], "rows_before": [["T-0", "Harbour", "2.64"], ["T-1", "Valley", "7.85"], ["T-2", "Valley", "3.76"], ["T-3", "Airport", "6.25"], ["T-4", "Airport", "9.00"]]}', NULL, NULL, NULL, NULL, NULL, '2027-01-02 17:05:15.389241+00', '2027-01-02 17:05:15.389241+00'),
	(2, 'transit::trips', 8, 1, 'title_as_columns', 'title_as_columns', 'known', 'applied', '{"recode": false, "columns": [{"name": "day", "field": null, "label": "day", "source": "Passengers by line"}, {"name": "line", "field": null, "label": "line", "source": "col_2"}, {"name": "passengers", "field": null, "label": "passengers", "source": "col_3"}], "dropped": [{"cells": ["day", "line", "passengers"], "place": 3}], "by_values": false, "first_row": null, "separator": null}', '{"Passengers by line",col_2,col_3}', '{day,line,passengers}', '{"rows": 44, "after": 0.954, "before": 0.0, "doubts": [], "scores": [{"after": 0.945, "before": 0.0, "column": "day"}, {"after": 1.0, "before": 0.0, "column": "line"}, {"after": 0.918, "before": 0.0, "column": "passengers"}], "rows_after": [["2025-02-01", "Harbour", "26611"], ["2025-02-01", "Airport", "83606"], ["2025-02-01", "Valley", "17271"], ["2025-02-01", "Circle", "42432"], ["2025-02-02", "Harbour", "24455"]], "rows_before": [["day", "line", "passengers"], ["2025-02-01", "Harbour", "26611"], ["2025-02-01", "Airport", "83606"], ["2025-02-01", "Valley", "17271"], ["2025-02-01", "Circle", "42432"]]}', NULL, 9, 4, 'steward', NULL, '2027-01-02 17:05:15.414447+00', '2027-01-02 17:05:18.333265+00');

INSERT INTO dqops.rule_templates (id, definition, published_by, published_at) VALUES
	('parcel_code', '{"id":"parcel_code","description":"A parcel''s code is P and four digits.","slots":{"code":{"type":"text","names":["parcel"]}},"rule":{"pattern":"^P[0-9]{4}$"}}', 'steward', '2027-01-02 17:05:19.437413+00');

INSERT INTO dqops.schema_snapshots (resource_id, version, revision, version_id, taken_at, storage, stamp, provenance, fault, notes, source, profile, accepted_by) VALUES
	('city::beds', 1, 0, 3, '2027-01-02 17:05:11.827835+00', '19460/19460', '4990b423ee67cca1afcf6cc69f0d95cc66d8bfedeb53ba0fe9131f48441f0d2e', '{"parse_settings": {}, "parser_version": "b6c6615d50415236", "source_file_hash": "34294639c8f0508ba8ad7c95aa7b796b14e2d0c9f163bea53ed66fe60a2110cb", "normalization_version": "7ea80f5dd823533e"}', NULL, 0, 'sample', '{"schema":"raw","table":"city_beds_22760a22_v1","columns":[{"name":"_row","type":"bigint","category":"N","values":{"null_share":0.0,"distinct":2,"common":[["2",0.5],["3",0.5]],"quantiles":["2","2","2","2","2","3","3","3","3","3","3"],"shapes":[["9",1.0]],"numbers":[]}},{"name":"hospital","type":"text","category":"S","values":{"null_share":0.0,"distinct":2,"common":[["North",0.5],["South",0.5]],"quantiles":["North","North","North","North","North","South","South","South","South","South","South"],"shapes":[["a",1.0]],"numbers":[]}},{"name":"beds","type":"text","category":"S","values":{"null_share":0.0,"distinct":2,"common":[["120",0.5],["85",0.5]],"quantiles":["120","120","120","120","120","85","85","85","85","85","85"],"shapes":[["9",1.0]],"numbers":[85.0,85.0,85.0,85.0,85.0,120.0,120.0,120.0,120.0,120.0,120.0]}}],"source":"sample","rows":2,"sampled_rows":2,"stale":false}', NULL),
	('transit::fares', 1, 0, 2, '2027-01-02 17:05:11.827835+00', '19455/19455', '229c083c0751e530c8c5736892fd17a30eb220ea29061455df5e275886acc473', '{"parse_settings": {}, "parser_version": "b6c6615d50415236", "source_file_hash": "3ee6c00373e7c2148dac8bf3d75b72c250ac0da350cbff4efd8ad9c54867aa96", "normalization_version": "7ea80f5dd823533e"}', NULL, 0, 'sample', '{"schema":"raw","table":"transit_fares_02b5bd7a_v1","columns":[{"name":"_row","type":"bigint","category":"N","values":{"null_share":0.0,"distinct":40,"common":[["10",0.025],["11",0.025],["12",0.025],["13",0.025],["14",0.025],["15",0.025],["16",0.025],["17",0.025],["18",0.025],["19",0.025],["2",0.025],["20",0.025],["21",0.025],["22",0.025],["23",0.025],["24",0.025],["25",0.025],["26",0.025],["27",0.025],["28",0.025]],"quantiles":["2","6","10","14","18","22","26","30","34","38","41"],"shapes":[["9",1.0]],"numbers":[]}},{"name":"ticket","type":"text","category":"S","values":{"null_share":0.0,"distinct":40,"common":[["T-0",0.025],["T-1",0.025],["T-10",0.025],["T-11",0.025],["T-12",0.025],["T-13",0.025],["T-14",0.025],["T-15",0.025],["T-16",0.025],["T-17",0.025],["T-18",0.025],["T-19",0.025],["T-2",0.025],["T-20",0.025],["T-21",0.025],["T-22",0.025],["T-23",0.025],["T-24",0.025],["T-25",0.025],["T-26",0.025]],"quantiles":["T-0","T-12","T-16","T-2","T-23","T-27","T-30","T-34","T-38","T-6","T-9"],"shapes":[["a-9",1.0]],"numbers":[]}},{"name":"line","type":"text","category":"S","values":{"null_share":0.0,"distinct":4,"common":[["Circle",0.325],["Airport",0.3],["Valley",0.3],["Harbour",0.075]],"quantiles":["Airport","Airport","Airport","Circle","Circle","Circle","Circle","Valley","Valley","Valley","Valley"],"shapes":[["a",1.0]],"numbers":[]}},{"name":"fare","type":"text","category":"S","values":{"null_share":0.0,"distinct":39,"common":[["5.51",0.05],["2.64",0.025],["3.13",0.025],["3.61",0.025],["3.76",0.025],["4.17",0.025],["4.18",0.025],["4.28",0.025],["4.46",0.025],["4.53",0.025],["5.25",0.025],["5.41",0.025],["5.42",0.025],["5.43",0.025],["5.57",0.025],["5.81",0.025],["5.92",0.025],["6.25",0.025],["6.58",0.025],["6.63",0.025]],"quantiles":["2.64","4.17","4.53","5.43","5.81","6.63","7.49","7.85","8.30","8.97","9.00"],"shapes":[["9.9",1.0]],"numbers":[2.64,4.17,4.53,5.43,5.81,6.63,7.49,7.85,8.3,8.97,9.0]}}],"source":"sample","rows":40,"sampled_rows":40,"stale":false}', NULL),
	('transit::trips', 1, 0, 4, '2027-01-02 17:05:11.827835+00', '19470/19470', '47b310d0b7d6387ca32fbfefa18c2df485f7b800c41a2c46c4f50a3d96d0e4a5', '{"parse_settings": {"types": {"passengers": "integer"}, "parser": "first_line:parse"}, "parser_version": "430bd4c75f97682a", "source_file_hash": "25bad4cbeddb9c6c556480a4d81fbc2fb85d25de54dc1d82c904d4c30b2287cc", "normalization_version": "7ea80f5dd823533e"}', NULL, 0, 'sample', '{"schema":"raw","table":"transit_trips_9c28f03b_v1","columns":[{"name":"_row","type":"bigint","category":"N","values":{"null_share":0.0,"distinct":40,"common":[["10",0.025],["11",0.025],["12",0.025],["13",0.025],["14",0.025],["15",0.025],["16",0.025],["17",0.025],["18",0.025],["19",0.025],["2",0.025],["20",0.025],["21",0.025],["22",0.025],["23",0.025],["24",0.025],["25",0.025],["26",0.025],["27",0.025],["28",0.025]],"quantiles":["2","6","10","14","18","22","26","30","34","38","41"],"shapes":[["9",1.0]],"numbers":[]}},{"name":"day","type":"text","category":"S","values":{"null_share":0.0,"distinct":10,"common":[["2025-02-01",0.1],["2025-02-02",0.1],["2025-02-03",0.1],["2025-02-04",0.1],["2025-02-05",0.1],["2025-02-06",0.1],["2025-02-07",0.1],["2025-02-08",0.1],["2025-02-09",0.1],["2025-02-10",0.1]],"quantiles":["2025-02-01","2025-02-02","2025-02-03","2025-02-04","2025-02-05","2025-02-06","2025-02-07","2025-02-08","2025-02-09","2025-02-10","2025-02-10"],"shapes":[["9-9-9",1.0]],"numbers":[]}},{"name":"line","type":"text","category":"S","values":{"null_share":0.0,"distinct":4,"common":[["Airport",0.25],["Circle",0.25],["Harbour",0.25],["Valley",0.25]],"quantiles":["Airport","Airport","Airport","Circle","Circle","Harbour","Harbour","Harbour","Valley","Valley","Valley"],"shapes":[["a",1.0]],"numbers":[]}},{"name":"passengers","type":"bigint","category":"N","values":{"null_share":0.0,"distinct":40,"common":[["10206",0.025],["11925",0.025],["12335",0.025],["12715",0.025],["12806",0.025],["13009",0.025],["17271",0.025],["21302",0.025],["22399",0.025],["24455",0.025],["26611",0.025],["36519",0.025],["37390",0.025],["38057",0.025],["38984",0.025],["39260",0.025],["39550",0.025],["42432",0.025],["43908",0.025],["50606",0.025]],"quantiles":["9276","12715","21302","36519","39260","50606","60093","67377","73937","81464","88618"],"shapes":[["9",1.0]],"numbers":[]}}],"source":"sample","rows":40,"sampled_rows":40,"stale":false}', NULL),
	('transit::stations', 1, 0, 1, '2027-01-02 17:05:10.890261+00', '18878/18878', 'e10d07272a536465667690219b5b84cb942221022ad47c4b6369a11ca434b843', '{"parse_settings": null, "parser_version": null, "source_file_hash": null, "normalization_version": null}', NULL, 0, 'sample', '{"schema":"legacy","table":"stations","columns":[{"name":"code","type":"text","category":"S","values":{"null_share":0.0,"distinct":2,"common":[["N",0.5],["S",0.5]],"quantiles":["N","N","N","N","N","S","S","S","S","S","S"],"shapes":[["a",1.0]],"numbers":[]}},{"name":"name","type":"text","category":"S","values":{"null_share":0.0,"distinct":2,"common":[["North",0.5],["South",0.5]],"quantiles":["North","North","North","North","North","South","South","South","South","South","South"],"shapes":[["a",1.0]],"numbers":[]}}],"source":"sample","rows":2,"sampled_rows":2,"stale":false}', NULL),
	('watch::shop.orders', 1, 0, NULL, '2027-01-02 17:05:11.827835+00', '18854/18854', 'e98cafbbfb4e0871bf6c9817d4de6ed9515a902edaabee9346212411e5869212', '{"parse_settings": null, "parser_version": null, "source_file_hash": null, "normalization_version": null}', NULL, 0, 'sample', '{"schema":"shop","table":"orders","columns":[{"name":"order_id","type":"integer","category":"N","values":{"null_share":0.0,"distinct":20,"common":[["1",0.05],["10",0.05],["11",0.05],["12",0.05],["13",0.05],["14",0.05],["15",0.05],["16",0.05],["17",0.05],["18",0.05],["19",0.05],["2",0.05],["20",0.05],["3",0.05],["4",0.05],["5",0.05],["6",0.05],["7",0.05],["8",0.05],["9",0.05]],"quantiles":["1","3","5","7","9","11","13","15","17","19","20"],"shapes":[["9",1.0]],"numbers":[]}},{"name":"email","type":"text","category":"S","values":{"null_share":0.0,"distinct":20,"common":[],"quantiles":[],"shapes":[["a9@a.a",1.0]],"numbers":[]}},{"name":"status","type":"text","category":"S","values":{"null_share":0.0,"distinct":3,"common":[["paid",0.35],["shipped",0.35],["new",0.3]],"quantiles":["new","new","new","paid","paid","paid","paid","shipped","shipped","shipped","shipped"],"shapes":[["a",1.0]],"numbers":[]}},{"name":"total","type":"numeric","category":"N","values":{"null_share":0.0,"distinct":20,"common":[["-5",0.05],["10.0",0.05],["12.5",0.05],["15.0",0.05],["2.5",0.05],["20.0",0.05],["22.5",0.05],["25.0",0.05],["27.5",0.05],["30.0",0.05],["32.5",0.05],["35.0",0.05],["37.5",0.05],["40.0",0.05],["42.5",0.05],["45.0",0.05],["47.5",0.05],["5.0",0.05],["50.0",0.05],["7.5",0.05]],"quantiles":["-5","5.0","10.0","15.0","22.5","27.5","32.5","37.5","42.5","47.5","50.0"],"shapes":[["9.9",0.95],["-9",0.05]],"numbers":[]}},{"name":"channel","type":"text","category":"S","values":{"null_share":0.0,"distinct":1,"common":[["web",1.0]],"quantiles":["web","web","web","web","web","web","web","web","web","web","web"],"shapes":[["a",1.0]],"numbers":[]}}],"source":"sample","rows":20,"sampled_rows":20,"stale":false}', NULL),
	('city::beds', 2, 0, 6, '2027-01-02 17:05:15.327355+00', '19537/19537', 'd4c969e2f0f2dd4eb85b7540491b11d2e3dd27bd9d44bb52266afc8641f2a963', '{"parse_settings": {}, "parser_version": "b6c6615d50415236", "source_file_hash": "692937b971affc9cddcd88d7352c3b3050c8702156560e90b8806f8b06f20eac", "normalization_version": "7ea80f5dd823533e"}', 'html', 0, 'none', '{"schema":"raw","table":"city_beds_22760a22_v2","columns":[{"name":"_row","type":"bigint","category":"N","values":null}],"source":"none","rows":0,"sampled_rows":0,"stale":false}', NULL),
	('transit::trips', 2, 0, 8, '2027-01-02 17:05:15.327355+00', '19532/19532', '236c3fd42ab2fd0e44b4186ba9703fdb645ff978d74ee137ae98a853679a8341', '{"parse_settings": {"types": {"passengers": "integer"}, "parser": "first_line:parse"}, "parser_version": "430bd4c75f97682a", "source_file_hash": "d96e17a27f69829727232f4030bd233eaf57acf481bd1b22e48d34a343afe960", "normalization_version": "7ea80f5dd823533e"}', 'title_as_columns', 0, 'sample', '{"schema":"raw","table":"transit_trips_9c28f03b_v2","columns":[{"name":"_row","type":"bigint","category":"N","values":{"null_share":0.0,"distinct":45,"common":[["10",0.0222],["11",0.0222],["12",0.0222],["13",0.0222],["14",0.0222],["15",0.0222],["16",0.0222],["17",0.0222],["18",0.0222],["19",0.0222],["20",0.0222],["21",0.0222],["22",0.0222],["23",0.0222],["24",0.0222],["25",0.0222],["26",0.0222],["27",0.0222],["28",0.0222],["29",0.0222]],"quantiles":["3","7","12","16","21","25","30","34","39","43","47"],"shapes":[["9",1.0]],"numbers":[]}},{"name":"Passengers by line","type":"text","category":"S","values":{"null_share":0.0,"distinct":12,"common":[["2025-02-01",0.0889],["2025-02-02",0.0889],["2025-02-03",0.0889],["2025-02-04",0.0889],["2025-02-05",0.0889],["2025-02-06",0.0889],["2025-02-07",0.0889],["2025-02-08",0.0889],["2025-02-09",0.0889],["2025-02-10",0.0889],["2025-02-11",0.0889],["day",0.0222]],"quantiles":["2025-02-01","2025-02-02","2025-02-03","2025-02-04","2025-02-05","2025-02-06","2025-02-07","2025-02-08","2025-02-10","2025-02-11","day"],"shapes":[["9-9-9",0.9778],["a",0.0222]],"numbers":[]}},{"name":"col_2","type":"text","category":"S","values":{"null_share":0.0,"distinct":5,"common":[["Airport",0.2444],["Circle",0.2444],["Harbour",0.2444],["Valley",0.2444],["line",0.0222]],"quantiles":["Airport","Airport","Airport","Circle","Circle","Harbour","Harbour","Harbour","Valley","Valley","line"],"shapes":[["a",1.0]],"numbers":[]}},{"name":"col_3","type":"text","category":"S","values":{"null_share":0.0,"distinct":45,"common":[["10206",0.0222],["11816",0.0222],["11925",0.0222],["12335",0.0222],["12715",0.0222],["12806",0.0222],["13009",0.0222],["17271",0.0222],["21302",0.0222],["22399",0.0222],["24455",0.0222],["26611",0.0222],["36519",0.0222],["37390",0.0222],["37676",0.0222],["38057",0.0222],["38984",0.0222],["39260",0.0222],["39550",0.0222],["42432",0.0222]],"quantiles":["10206","12715","22399","37390","39550","50606","64327","67915","73987","83606","passengers"],"shapes":[["9",0.9778],["a",0.0222]],"numbers":[9276.0,12335.0,17271.0,36519.0,38984.0,46982.0,58965.0,66394.0,72944.0,79964.0,88618.0]}}],"source":"sample","rows":45,"sampled_rows":45,"stale":false}', NULL),
	('watch::shop.orders', 1, 1, NULL, '2027-01-02 17:05:15.327355+00', '18854/18854', '2cfd78507b99e53670485d9a8281cdde74e06401957b13c9382bdcd09fda0122', '{"parse_settings": null, "parser_version": null, "source_file_hash": null, "normalization_version": null}', NULL, 0, 'sample', '{"schema":"shop","table":"orders","columns":[{"name":"order_id","type":"integer","category":"N","values":{"null_share":0.0,"distinct":20,"common":[["1",0.05],["10",0.05],["11",0.05],["12",0.05],["13",0.05],["14",0.05],["15",0.05],["16",0.05],["17",0.05],["18",0.05],["19",0.05],["2",0.05],["20",0.05],["3",0.05],["4",0.05],["5",0.05],["6",0.05],["7",0.05],["8",0.05],["9",0.05]],"quantiles":["1","3","5","7","9","11","13","15","17","19","20"],"shapes":[["9",1.0]],"numbers":[]}},{"name":"email","type":"text","category":"S","values":{"null_share":0.0,"distinct":20,"common":[],"quantiles":[],"shapes":[["a9@a.a",1.0]],"numbers":[]}},{"name":"status","type":"text","category":"S","values":{"null_share":0.0,"distinct":3,"common":[["paid",0.35],["shipped",0.35],["new",0.3]],"quantiles":["new","new","new","paid","paid","paid","paid","shipped","shipped","shipped","shipped"],"shapes":[["a",1.0]],"numbers":[]}},{"name":"total","type":"numeric","category":"N","values":{"null_share":0.0,"distinct":20,"common":[["-5",0.05],["10.0",0.05],["12.5",0.05],["15.0",0.05],["2.5",0.05],["20.0",0.05],["22.5",0.05],["25.0",0.05],["27.5",0.05],["30.0",0.05],["32.5",0.05],["35.0",0.05],["37.5",0.05],["40.0",0.05],["42.5",0.05],["45.0",0.05],["47.5",0.05],["5.0",0.05],["50.0",0.05],["7.5",0.05]],"quantiles":["-5","5.0","10.0","15.0","22.5","27.5","32.5","37.5","42.5","47.5","50.0"],"shapes":[["9.9",0.95],["-9",0.05]],"numbers":[]}}],"source":"sample","rows":20,"sampled_rows":20,"stale":false}', NULL),
	('city::permits', 1, 0, 5, '2027-01-02 17:05:11.827835+00', '19465/19465', 'a0fadcc2c8339b87c07874495aff4c7f64decf39940cde0bee23fd3296300601', '{"parse_settings": {"types": {"Superficie": "number"}}, "parser_version": "b6c6615d50415236", "source_file_hash": "3ac3aa1d8754510f7991207eaa92043ad327c68dec5dc85295d32339f1792655", "normalization_version": "7ea80f5dd823533e"}', NULL, 0, 'sample', '{"schema":"raw","table":"city_permits_dbcb53b6_v1","columns":[{"name":"_row","type":"bigint","category":"N","values":{"null_share":0.0,"distinct":3,"common":[["4",0.3333],["5",0.3333],["6",0.3333]],"quantiles":["4","4","4","4","5","5","5","6","6","6","6"],"shapes":[["9",1.0]],"numbers":[]}},{"name":"Permiso","type":"text","category":"S","values":{"null_share":0.0,"distinct":3,"common":[["0041",0.3333],["0042",0.3333],["0043",0.3333]],"quantiles":["0041","0041","0041","0041","0042","0042","0042","0043","0043","0043","0043"],"shapes":[["9",1.0]],"numbers":[41.0,41.0,41.0,41.0,42.0,42.0,42.0,43.0,43.0,43.0,43.0]}},{"name":"Barrio","type":"text","category":"S","values":{"null_share":0.0,"distinct":3,"common":[["Agronomía",0.3333],["Centro",0.3333],["Núñez",0.3333]],"quantiles":["Agronomía","Agronomía","Agronomía","Agronomía","Centro","Centro","Centro","Núñez","Núñez","Núñez","Núñez"],"shapes":[["a",1.0]],"numbers":[]}},{"name":"Superficie","type":"numeric","category":"N","values":{"null_share":0.3333,"distinct":2,"common":[["120.5",0.5],["86",0.5]],"quantiles":["86","86","86","86","86","120.5","120.5","120.5","120.5","120.5","120.5"],"shapes":[["9",0.5],["9.9",0.5]],"numbers":[]}}],"source":"sample","rows":3,"sampled_rows":3,"stale":false}', NULL),
	('transit::fares', 2, 0, 7, '2027-01-02 17:05:15.327355+00', '19540/19540', '9e403c474aa2c79e08e6008bc3306ad6cb8ee2f3876f4403b595394726d3808e', '{"parse_settings": {}, "parser_version": "b6c6615d50415236", "source_file_hash": "b2751ba98d970bde73a681f2f4fd4fd19f7320507b69f6052fb753397826f0d3", "normalization_version": "7ea80f5dd823533e"}', NULL, 0, 'sample', '{"schema":"raw","table":"transit_fares_02b5bd7a_v2","columns":[{"name":"_row","type":"bigint","category":"N","values":{"null_share":0.0,"distinct":44,"common":[["10",0.0227],["11",0.0227],["12",0.0227],["13",0.0227],["14",0.0227],["15",0.0227],["16",0.0227],["17",0.0227],["18",0.0227],["19",0.0227],["2",0.0227],["20",0.0227],["21",0.0227],["22",0.0227],["23",0.0227],["24",0.0227],["25",0.0227],["26",0.0227],["27",0.0227],["28",0.0227]],"quantiles":["2","6","10","15","19","24","28","32","37","41","45"],"shapes":[["9",1.0]],"numbers":[]}},{"name":"ticket","type":"text","category":"S","values":{"null_share":0.0,"distinct":44,"common":[["T-0",0.0227],["T-1",0.0227],["T-10",0.0227],["T-11",0.0227],["T-12",0.0227],["T-13",0.0227],["T-14",0.0227],["T-15",0.0227],["T-16",0.0227],["T-17",0.0227],["T-18",0.0227],["T-19",0.0227],["T-2",0.0227],["T-20",0.0227],["T-21",0.0227],["T-22",0.0227],["T-23",0.0227],["T-24",0.0227],["T-25",0.0227],["T-26",0.0227]],"quantiles":["T-0","T-12","T-16","T-20","T-24","T-29","T-32","T-36","T-40","T-5","T-9"],"shapes":[["a-9",1.0]],"numbers":[]}},{"name":"railway","type":"text","category":"S","values":{"null_share":0.0,"distinct":4,"common":[["Airport",0.2955],["Circle",0.2955],["Valley",0.2727],["Harbour",0.1364]],"quantiles":["Airport","Airport","Airport","Circle","Circle","Circle","Harbour","Harbour","Valley","Valley","Valley"],"shapes":[["a",1.0]],"numbers":[]}},{"name":"fare","type":"text","category":"S","values":{"null_share":0.0,"distinct":43,"common":[["5.51",0.0455],["2.41",0.0227],["2.64",0.0227],["3.13",0.0227],["3.61",0.0227],["3.76",0.0227],["3.91",0.0227],["4.17",0.0227],["4.18",0.0227],["4.28",0.0227],["4.46",0.0227],["4.53",0.0227],["5.25",0.0227],["5.41",0.0227],["5.42",0.0227],["5.43",0.0227],["5.57",0.0227],["5.81",0.0227],["5.92",0.0227],["6.25",0.0227]],"quantiles":["2.41","3.76","4.28","5.42","5.57","6.63","7.28","7.58","8.24","8.58","9.00"],"shapes":[["9.9",1.0]],"numbers":[2.41,3.76,4.28,5.42,5.57,6.63,7.28,7.58,8.24,8.58,9.0]}}],"source":"sample","rows":44,"sampled_rows":44,"stale":false}', NULL),
	('transit::trips', 3, 0, 9, '2027-01-02 17:05:18.333265+00', '19564/19564', '1efa47ed201624de998a575c3ede2abc85f7b800c41a2c46c4f50a3d96d0e4a5', '{"parse_settings": {"types": {"passengers": "integer"}, "parser": "first_line:parse"}, "parser_version": "430bd4c75f97682a", "source_file_hash": null, "normalization_version": "7ea80f5dd823533e"}', NULL, 0, 'sample', '{"schema":"raw","table":"transit_trips_9c28f03b_v3","columns":[{"name":"_row","type":"bigint","category":"N","values":{"null_share":0.0,"distinct":44,"common":[["10",0.0227],["11",0.0227],["12",0.0227],["13",0.0227],["14",0.0227],["15",0.0227],["16",0.0227],["17",0.0227],["18",0.0227],["19",0.0227],["20",0.0227],["21",0.0227],["22",0.0227],["23",0.0227],["24",0.0227],["25",0.0227],["26",0.0227],["27",0.0227],["28",0.0227],["29",0.0227]],"quantiles":["4","8","12","17","21","26","30","34","39","43","47"],"shapes":[["9",1.0]],"numbers":[]}},{"name":"day","type":"text","category":"S","values":{"null_share":0.0,"distinct":11,"common":[["2025-02-01",0.0909],["2025-02-02",0.0909],["2025-02-03",0.0909],["2025-02-04",0.0909],["2025-02-05",0.0909],["2025-02-06",0.0909],["2025-02-07",0.0909],["2025-02-08",0.0909],["2025-02-09",0.0909],["2025-02-10",0.0909],["2025-02-11",0.0909]],"quantiles":["2025-02-01","2025-02-02","2025-02-03","2025-02-04","2025-02-05","2025-02-06","2025-02-07","2025-02-08","2025-02-09","2025-02-10","2025-02-11"],"shapes":[["9-9-9",1.0]],"numbers":[]}},{"name":"line","type":"text","category":"S","values":{"null_share":0.0,"distinct":4,"common":[["Airport",0.25],["Circle",0.25],["Harbour",0.25],["Valley",0.25]],"quantiles":["Airport","Airport","Airport","Circle","Circle","Harbour","Harbour","Harbour","Valley","Valley","Valley"],"shapes":[["a",1.0]],"numbers":[]}},{"name":"passengers","type":"bigint","category":"N","values":{"null_share":0.0,"distinct":44,"common":[["10206",0.0227],["11816",0.0227],["11925",0.0227],["12335",0.0227],["12715",0.0227],["12806",0.0227],["13009",0.0227],["17271",0.0227],["21302",0.0227],["22399",0.0227],["24455",0.0227],["26611",0.0227],["36519",0.0227],["37390",0.0227],["37676",0.0227],["38057",0.0227],["38984",0.0227],["39260",0.0227],["39550",0.0227],["42432",0.0227]],"quantiles":["9276","12335","17271","36519","38984","46982","58965","66394","72944","79964","88618"],"shapes":[["9",1.0]],"numbers":[]}}],"source":"sample","rows":44,"sampled_rows":44,"stale":false}', NULL);

INSERT INTO dqops.source_states (resource_identity, outcome, recipe, problem, our_fault, failures, failed_run, unchanged_at, first_tried_at, tried_at) VALUES
	('transit::trips', 'unchanged', 'cacba5b473a235ae', NULL, false, 0, NULL, '2027-01-02 17:05:29.449301+00', '2027-01-02 17:05:11.657761+00', '2027-01-02 17:05:29.449301+00'),
	('transit::fares', 'unchanged', 'faf7bbcbf3a1fd7a', NULL, false, 0, NULL, '2027-01-02 17:05:29.445942+00', '2027-01-02 17:05:11.657761+00', '2027-01-02 17:05:29.445942+00'),
	('city::beds', 'rejected', 'faf7bbcbf3a1fd7a', '{"code": "reader.html", "params": {}}', false, 0, NULL, NULL, '2027-01-02 17:05:11.657761+00', '2027-01-02 17:05:29.460906+00'),
	('city::permits', 'unchanged', 'b5194fba4aff05e7', NULL, false, 0, NULL, '2027-01-02 17:05:29.457888+00', '2027-01-02 17:05:11.657761+00', '2027-01-02 17:05:29.457888+00');

INSERT INTO dqops.stage_runs (id, stage, run_id, started_at, finished_at, summary, error) OVERRIDING SYSTEM VALUE VALUES
	(1, 'ingest', 'cli__f86f2a074e444ea1a61ceb737cf4d4ab', '2027-01-02 17:05:11.539587+00', '2027-01-02 17:05:11.75513+00', '{"rows": 85, "failed": 0, "loaded": 4, "opened": 1, "sources": 4, "findings": 1, "problems": [], "rejected": 0, "resolved": 0, "unchanged": 0, "not_declared": [], "invalid_files": 0}', NULL),
	(2, 'drift', 'cli__f86f2a074e444ea1a61ceb737cf4d4ab', '2027-01-02 17:05:11.802738+00', '2027-01-02 17:05:11.832264+00', '{"opened": 0, "by_gate": {}, "changed": [], "findings": 0, "resolved": 0, "abstained": {}, "resources": 6, "snapshots": 5, "no_statistics": 0, "not_evaluated": 0, "not_evaluated_reasons": []}', NULL),
	(3, 'lane_routing', 'cli__f86f2a074e444ea1a61ceb737cf4d4ab', '2027-01-02 17:05:11.835583+00', '2027-01-02 17:05:11.838019+00', '{"opened": 0, "resolved": 0, "code_lane": 0, "recurrence": {}, "signatures": 0}', NULL),
	(4, 'repair', 'cli__f86f2a074e444ea1a61ceb737cf4d4ab', '2027-01-02 17:05:11.862993+00', '2027-01-02 17:05:11.872179+00', '{"cases": 0, "repaired": [], "not_evaluated": 0, "not_evaluated_reasons": []}', NULL),
	(5, 'rescue', 'cli__f86f2a074e444ea1a61ceb737cf4d4ab', '2027-01-02 17:05:11.874355+00', '2027-01-02 17:05:11.881074+00', '{"cases": 0, "repaired": [], "not_evaluated": 0, "not_evaluated_reasons": []}', NULL),
	(6, 'retry', 'cli__f86f2a074e444ea1a61ceb737cf4d4ab', '2027-01-02 17:05:11.962189+00', '2027-01-02 17:05:12.020689+00', '{"rows": 0, "built": 4, "marts": 5, "errors": ["broken: The build failed: marts/broken.yaml:2: column \"no_such_column\" does not exist"], "failed": 0, "loaded": 0, "opened": 0, "sources": 0, "findings": 1, "problems": [], "rejected": 0, "resolved": 0, "recovered": 4, "unchanged": 0, "build_failed": 1, "invalid_files": 0}', NULL),
	(7, 'mart_audit', 'cli__f86f2a074e444ea1a61ceb737cf4d4ab', '2027-01-02 17:05:12.030067+00', '2027-01-02 17:05:12.041041+00', '{"clean": 5, "opened": 1, "by_check": {"mart_missing": 1}, "critical": 0, "findings": 1, "resolved": 0, "evaluated": 6, "not_evaluated": 0, "with_findings": ["mart::broken"], "not_evaluated_reasons": []}', NULL),
	(8, 'canary', 'cli__f86f2a074e444ea1a61ceb737cf4d4ab', '2027-01-02 17:05:12.045647+00', '2027-01-02 17:05:12.052392+00', '{"opened": 0, "portals": 2, "by_check": {}, "critical": 0, "findings": 0, "resolved": 0, "verdicts": {"ok": 2}, "evaluated": 4, "not_evaluated": 0, "with_findings": [], "not_evaluated_reasons": []}', NULL),
	(9, 'expectations', 'cli__f86f2a074e444ea1a61ceb737cf4d4ab', '2027-01-02 17:05:12.073919+00', '2027-01-02 17:05:12.090916+00', '{"opened": 1, "by_check": {"min_rows": 1}, "critical": 1, "findings": 1, "resolved": 0, "evaluated": 5, "not_evaluated": 0, "with_findings": ["mart::passengers"], "not_evaluated_reasons": []}', NULL),
	(10, 'alert', 'cli__f86f2a074e444ea1a61ceb737cf4d4ab', '2027-01-02 17:05:12.103874+00', '2027-01-02 17:05:13.675191+00', '{"sent": 2, "pending": 4, "messages": 1, "withheld": 2, "chain_silent": 0}', NULL),
	(11, 'ingest', 'cli__1df6ed2fcf84413f8d3ce9976c2fe221', '2027-01-02 17:05:14.987912+00', '2027-01-02 17:05:15.160785+00', '{"rows": 44, "failed": 0, "loaded": 1, "opened": 2, "sources": 4, "findings": 3, "problems": ["transit::trips: A title stands where the header should: Passengers by line, col_2, col_3.", "city::beds: The file is an HTML page, not data."], "rejected": 2, "resolved": 0, "unchanged": 1, "not_declared": [], "invalid_files": 0}', NULL),
	(12, 'drift', 'cli__1df6ed2fcf84413f8d3ce9976c2fe221', '2027-01-02 17:05:15.293735+00', '2027-01-02 17:05:15.337671+00', '{"opened": 2, "by_gate": {}, "changed": ["city::beds", "transit::fares", "transit::trips", "watch::shop.orders"], "findings": 2, "resolved": 0, "abstained": {"G1": 1, "G2": 1, "G3": 1}, "resources": 6, "snapshots": 4, "unexplained": 3, "no_statistics": 1, "not_evaluated": 0, "unattributable": 1, "not_evaluated_reasons": []}', NULL),
	(13, 'lane_routing', 'cli__1df6ed2fcf84413f8d3ce9976c2fe221', '2027-01-02 17:05:15.345244+00', '2027-01-02 17:05:15.348304+00', '{"opened": 0, "resolved": 0, "code_lane": 0, "recurrence": {"removal": 1, "reshape:html": 1, "renamed_columns": 1, "title_as_columns": 1}, "signatures": 4}', NULL),
	(14, 'repair', 'cli__1df6ed2fcf84413f8d3ce9976c2fe221', '2027-01-02 17:05:15.37592+00', '2027-01-02 17:05:15.405205+00', '{"cases": 1, "proposed": 1, "repaired": [], "not_evaluated": 0, "not_evaluated_reasons": []}', NULL),
	(15, 'rescue', 'cli__1df6ed2fcf84413f8d3ce9976c2fe221', '2027-01-02 17:05:15.406752+00', '2027-01-02 17:05:15.428293+00', '{"cases": 1, "repaired": [], "reported": 1, "not_evaluated": 0, "not_evaluated_reasons": []}', NULL),
	(16, 'retry', 'cli__1df6ed2fcf84413f8d3ce9976c2fe221', '2027-01-02 17:05:15.537702+00', '2027-01-02 17:05:15.591328+00', '{"rows": 0, "built": 1, "marts": 1, "errors": [], "failed": 0, "loaded": 0, "opened": 0, "sources": 0, "findings": 3, "problems": [], "rejected": 0, "resolved": 0, "recovered": 1, "unchanged": 0, "invalid_files": 0}', NULL),
	(17, 'mart_audit', 'cli__1df6ed2fcf84413f8d3ce9976c2fe221', '2027-01-02 17:05:15.605834+00', '2027-01-02 17:05:15.630255+00', '{"clean": 4, "opened": 1, "by_check": {"mart_missing": 1, "mart_sources_changed": 1}, "critical": 0, "findings": 2, "resolved": 0, "evaluated": 6, "not_evaluated": 0, "with_findings": ["mart::broken", "mart::fares"], "not_evaluated_reasons": []}', NULL),
	(18, 'canary', 'cli__1df6ed2fcf84413f8d3ce9976c2fe221', '2027-01-02 17:05:15.636851+00', '2027-01-02 17:05:15.643592+00', '{"opened": 1, "portals": 2, "by_check": {"serving_html": 1}, "critical": 1, "findings": 1, "resolved": 0, "verdicts": {"ok": 1, "serving_html": 1}, "evaluated": 4, "not_evaluated": 0, "with_findings": ["city::beds"], "not_evaluated_reasons": []}', NULL),
	(19, 'expectations', 'cli__1df6ed2fcf84413f8d3ce9976c2fe221', '2027-01-02 17:05:15.666478+00', '2027-01-02 17:05:15.690308+00', '{"opened": 0, "by_check": {"min_rows": 1}, "critical": 1, "findings": 1, "resolved": 0, "evaluated": 5, "not_evaluated": 0, "with_findings": ["mart::passengers"], "not_evaluated_reasons": []}', NULL),
	(20, 'alert', 'cli__1df6ed2fcf84413f8d3ce9976c2fe221', '2027-01-02 17:05:15.702364+00', '2027-01-02 17:05:17.289534+00', '{"sent": 5, "pending": 8, "messages": 1, "withheld": 3, "chain_silent": 0}', NULL),
	(21, 'ingest', 'cli__d9c01cf4545a4270b62555a6cbb475ce', '2027-01-02 17:05:29.239662+00', '2027-01-02 17:05:29.484662+00', '{"rows": 0, "failed": 0, "loaded": 0, "opened": 0, "sources": 4, "findings": 2, "problems": ["city::beds: The file is an HTML page, not data."], "rejected": 1, "resolved": 0, "unchanged": 3, "not_declared": [], "invalid_files": 0}', NULL),
	(22, 'drift', 'cli__d9c01cf4545a4270b62555a6cbb475ce', '2027-01-02 17:05:29.556104+00', '2027-01-02 17:05:29.610272+00', '{"opened": 0, "by_gate": {}, "changed": [], "findings": 2, "resolved": 0, "abstained": {}, "no_change": 1, "resources": 6, "snapshots": 0, "no_statistics": 0, "not_evaluated": 0, "not_evaluated_reasons": []}', NULL),
	(23, 'lane_routing', 'cli__d9c01cf4545a4270b62555a6cbb475ce', '2027-01-02 17:05:29.614969+00', '2027-01-02 17:05:29.619402+00', '{"opened": 0, "resolved": 0, "code_lane": 0, "recurrence": {"removal": 1, "reshape:html": 1, "renamed_columns": 1, "title_as_columns": 1}, "signatures": 4}', NULL),
	(24, 'repair', 'cli__d9c01cf4545a4270b62555a6cbb475ce', '2027-01-02 17:05:29.662603+00', '2027-01-02 17:05:29.677704+00', '{"cases": 1, "waiting": 1, "repaired": [], "not_evaluated": 0, "not_evaluated_reasons": []}', NULL),
	(25, 'rescue', 'cli__d9c01cf4545a4270b62555a6cbb475ce', '2027-01-02 17:05:29.680912+00', '2027-01-02 17:05:29.688775+00', '{"cases": 0, "repaired": [], "not_evaluated": 0, "not_evaluated_reasons": []}', NULL),
	(26, 'retry', 'cli__d9c01cf4545a4270b62555a6cbb475ce', '2027-01-02 17:05:29.792332+00', '2027-01-02 17:05:29.855272+00', '{"rows": 0, "built": 3, "marts": 3, "errors": [], "failed": 0, "loaded": 0, "opened": 0, "sources": 0, "findings": 2, "problems": [], "rejected": 0, "resolved": 0, "recovered": 3, "unchanged": 0, "invalid_files": 0}', NULL),
	(27, 'mart_audit', 'cli__d9c01cf4545a4270b62555a6cbb475ce', '2027-01-02 17:05:29.867049+00', '2027-01-02 17:05:29.880753+00', '{"clean": 5, "opened": 0, "by_check": {"mart_missing": 1, "mart_sources_changed": 1}, "critical": 0, "findings": 2, "resolved": 0, "evaluated": 7, "not_evaluated": 0, "with_findings": ["mart::broken", "mart::fares"], "not_evaluated_reasons": []}', NULL),
	(28, 'canary', 'cli__d9c01cf4545a4270b62555a6cbb475ce', '2027-01-02 17:05:29.886564+00', '2027-01-02 17:05:29.897353+00', '{"opened": 0, "portals": 2, "by_check": {"serving_html": 1}, "critical": 1, "findings": 1, "resolved": 0, "verdicts": {"ok": 1, "serving_html": 1}, "evaluated": 4, "not_evaluated": 1, "with_findings": ["city::beds"], "not_evaluated_reasons": ["city::beds header_changed: serving_html"]}', NULL),
	(29, 'expectations', 'cli__d9c01cf4545a4270b62555a6cbb475ce', '2027-01-02 17:05:29.932179+00', '2027-01-02 17:05:29.958343+00', '{"opened": 2, "by_check": {"min_rows": 2, "not_null": 1}, "critical": 3, "findings": 3, "resolved": 0, "evaluated": 6, "not_evaluated": 0, "with_findings": ["mart::empty", "mart::passengers"], "not_evaluated_reasons": []}', NULL),
	(30, 'alert', 'cli__371e0de48ac54b79a14e394e06df03e6', '2027-01-02 17:05:31.53742+00', '2027-01-02 17:05:33.143025+00', '{"sent": 2, "pending": 2, "messages": 1, "withheld": 0, "chain_silent": 0}', NULL),
	(31, 'alert', 'cli__3f8a88d3103c4f5db82b93b3252e1b62', '2027-01-02 17:05:33.504005+00', '2027-01-02 17:05:34.862331+00', '{"sent": 0, "pending": 0, "messages": 0, "withheld": 0, "chain_silent": 0}', NULL);

INSERT INTO dqops.submission_jobs (id, submission_id, name, prerequisites, state, revision, location, outcome, errors, warnings) VALUES
	(2, 1, 'accounts', '{}', 'finished', 1, '/frozen_project/submissions/budget/accounts.csv', '{"rows": 3, "notes": [], "table": "dqops_staging.s1_c72523e5c776", "counts": [], "reason": null, "not_run": [], "reports": "/frozen_project/.dqops/reports/1798909526-1/2.1", "staged_rows": 3}', 0, 0),
	(8, 5, 'accounts+lines', '{accounts,lines}', 'finished', 2, NULL, '{"rows": 0, "notes": [], "table": null, "counts": [{"field": "accounts: spent", "label": "X1", "message": {"code": "submissions.as_written", "params": {"text": "What an account has spent should be the sum of its lines."}}, "findings": 1, "severity": "warning"}], "reason": null, "not_run": [], "reports": "/frozen_project/.dqops/reports/1798909527-5/8.2", "staged_rows": 0}', 0, 1),
	(3, 1, 'lines', '{}', 'finished', 1, '/frozen_project/submissions/budget/lines.csv', '{"rows": 5, "notes": [], "table": "dqops_staging.s1_34bf6729f3c8", "counts": [{"field": "paid_on", "label": "type", "message": {"code": "submissions.wrong_type", "params": {"type": {"code": "submissions.a_date", "params": {}}}}, "findings": 1, "severity": "error"}, {"field": "payee", "label": "required", "message": {"code": "submissions.required", "params": {}}, "findings": 1, "severity": "error"}, {"field": "amount, kind", "label": "L2", "message": {"code": "submissions.as_written", "params": {"text": "Only a refund may have a negative amount."}}, "findings": 1, "severity": "error"}], "reason": null, "not_run": [], "reports": "/frozen_project/.dqops/reports/1798909526-1/3.1", "staged_rows": 4}', 3, 0),
	(4, 1, 'accounts+lines', '{accounts,lines}', 'waiting', 1, NULL, '{"rows": 0, "notes": [], "table": null, "counts": [], "reason": {"code": "submissions.gated", "params": {"files": ["lines"]}}, "not_run": [{"label": "X1", "reason": {"code": "submissions.gated", "params": {"files": ["lines"]}}}, {"label": "lines.account.relationship", "reason": {"code": "submissions.gated", "params": {"files": ["lines"]}}}], "reports": null, "staged_rows": 0}', 0, 0),
	(6, 5, 'accounts', '{}', 'finished', 1, '/frozen_project/submissions/budget/accounts.csv', '{"rows": 3, "notes": [], "table": "dqops_staging.s5_9512b5e5b78c", "counts": [], "reason": null, "not_run": [], "reports": "/frozen_project/.dqops/reports/1798909527-5/6.1", "staged_rows": 3}', 0, 0),
	(7, 5, 'lines', '{}', 'finished', 2, '/frozen_project/submissions/budget/lines_corrected.csv', '{"rows": 5, "notes": [], "table": "dqops_staging.s5_6e000defbc91", "counts": [], "reason": null, "not_run": [], "reports": "/frozen_project/.dqops/reports/1798909527-5/7.2", "staged_rows": 5}', 0, 0);

INSERT INTO dqops.submissions (id, contract_id, contract, request, submitted_by, created_at, updated_at) VALUES
	(1, 'budget', '{"id": "budget", "kind": "DataContract", "name": "Quarterly budget execution", "schema": [{"name": "accounts", "quality": [{"id": "A1", "type": "custom", "engine": "dqops", "description": "The balance must be what was appropriated less what was spent.", "implementation": {"failing_rows": "select row_number, balance,\n    appropriated - spent as expected_value, balance - (appropriated - spent) as difference\nfrom {object}\nwhere balance <> appropriated - spent\n"}}, {"id": "X1", "type": "custom", "engine": "dqops", "severity": "warning", "description": "What an account has spent should be the sum of its lines.", "implementation": {"failing_rows": "select a.row_number, a.spent,\n    coalesce(sum(l.amount), 0) as expected_value, a.spent - coalesce(sum(l.amount), 0) as difference\nfrom {accounts} as a\nleft join {lines} as l using (account)\ngroup by a.row_number, a.spent\nhaving a.spent <> coalesce(sum(l.amount), 0)\n"}}], "properties": [{"name": "account", "primaryKey": true, "logicalType": "string", "customProperties": [{"value": 4, "property": "zeroPad"}, {"value": ["account code", "cuenta"], "property": "aliases"}], "logicalTypeOptions": {"pattern": "^[0-9]{4}$"}}, {"name": "title", "required": true, "logicalType": "string", "logicalTypeOptions": {"maxLength": 40}}, {"name": "appropriated", "required": true, "logicalType": "number", "logicalTypeOptions": {"minimum": 0}}, {"name": "spent", "required": true, "logicalType": "number"}, {"name": "balance", "required": true, "logicalType": "number"}]}, {"name": "lines", "quality": [{"id": "L2", "type": "custom", "engine": "dqops", "description": "Only a refund may have a negative amount.", "implementation": {"expect": "amount >= 0 or kind = ''refund''"}}], "properties": [{"name": "line", "primaryKey": true, "logicalType": "integer"}, {"name": "account", "required": true, "logicalType": "string", "relationships": [{"to": "accounts.account"}], "customProperties": [{"value": 4, "property": "zeroPad"}]}, {"name": "paid_on", "required": true, "logicalType": "date"}, {"name": "payee", "required": true, "logicalType": "string", "logicalTypeOptions": {"maxLength": 40}}, {"name": "kind", "quality": [{"id": "L1", "metric": "invalidValues", "mustBe": 0, "arguments": {"validValues": ["goods", "services", "grant", "refund"]}, "description": "The kind must be goods, services, grant or refund."}], "required": true, "logicalType": "string"}, {"name": "amount", "required": true, "logicalType": "number"}]}], "status": "active", "version": "1.0.0", "apiVersion": "v3.1.0"}', NULL, 'steward', '2027-01-02 17:05:25.75271+00', '2027-01-02 17:05:26.044145+00'),
	(5, 'budget', '{"id": "budget", "kind": "DataContract", "name": "Quarterly budget execution", "schema": [{"name": "accounts", "quality": [{"id": "A1", "type": "custom", "engine": "dqops", "description": "The balance must be what was appropriated less what was spent.", "implementation": {"failing_rows": "select row_number, balance,\n    appropriated - spent as expected_value, balance - (appropriated - spent) as difference\nfrom {object}\nwhere balance <> appropriated - spent\n"}}, {"id": "X1", "type": "custom", "engine": "dqops", "severity": "warning", "description": "What an account has spent should be the sum of its lines.", "implementation": {"failing_rows": "select a.row_number, a.spent,\n    coalesce(sum(l.amount), 0) as expected_value, a.spent - coalesce(sum(l.amount), 0) as difference\nfrom {accounts} as a\nleft join {lines} as l using (account)\ngroup by a.row_number, a.spent\nhaving a.spent <> coalesce(sum(l.amount), 0)\n"}}], "properties": [{"name": "account", "primaryKey": true, "logicalType": "string", "customProperties": [{"value": 4, "property": "zeroPad"}, {"value": ["account code", "cuenta"], "property": "aliases"}], "logicalTypeOptions": {"pattern": "^[0-9]{4}$"}}, {"name": "title", "required": true, "logicalType": "string", "logicalTypeOptions": {"maxLength": 40}}, {"name": "appropriated", "required": true, "logicalType": "number", "logicalTypeOptions": {"minimum": 0}}, {"name": "spent", "required": true, "logicalType": "number"}, {"name": "balance", "required": true, "logicalType": "number"}]}, {"name": "lines", "quality": [{"id": "L2", "type": "custom", "engine": "dqops", "description": "Only a refund may have a negative amount.", "implementation": {"expect": "amount >= 0 or kind = ''refund''"}}], "properties": [{"name": "line", "primaryKey": true, "logicalType": "integer"}, {"name": "account", "required": true, "logicalType": "string", "relationships": [{"to": "accounts.account"}], "customProperties": [{"value": 4, "property": "zeroPad"}]}, {"name": "paid_on", "required": true, "logicalType": "date"}, {"name": "payee", "required": true, "logicalType": "string", "logicalTypeOptions": {"maxLength": 40}}, {"name": "kind", "quality": [{"id": "L1", "metric": "invalidValues", "mustBe": 0, "arguments": {"validValues": ["goods", "services", "grant", "refund"]}, "description": "The kind must be goods, services, grant or refund."}], "required": true, "logicalType": "string"}, {"name": "amount", "required": true, "logicalType": "number"}]}], "status": "active", "version": "1.0.0", "apiVersion": "v3.1.0"}', NULL, 'steward', '2027-01-02 17:05:27.085961+00', '2027-01-02 17:05:28.087448+00');

INSERT INTO dqops.suggestion_runs (id, target, state, run_id, started_by, started_at, suggested, warnings, error) OVERRIDING SYSTEM VALUE VALUES
	(1, 'depot.parcels', 'applied', 'cli__6d3d651758434bffaf03e7eb59bea090', 'steward', '2027-01-02 17:05:20.034107+00', 17, '[]', NULL);

INSERT INTO dqops.suggestions (id, run, schema_name, table_name, topic, columns, kind, source, template, rationale, rule, flags, rows, holds, failing_rows, samples, status, edited_by, decided_by, decided_at, note, contract_id) OVERRIDING SYSTEM VALUE VALUES
	(2, 1, 'depot', 'parcels', '{parcel_id,not_null}', '{parcel_id}', 'not_null', 'profile', NULL, '{"code": "suggest.not_null", "params": {"rows": 120, "filled": 120}}', '{"id": "parcels-parcel_id-not_null", "metric": "nullValues", "mustBe": 0}', '{"required": true}', 120, true, 0, '[]', 'pending', NULL, NULL, NULL, NULL, NULL),
	(1, 1, 'depot', 'parcels', '{parcel_id,positive_id,range}', '{parcel_id}', 'range', 'template', 'positive_id', '{"code": "suggest.by_name", "params": {"description": "A numeric identifier is not negative."}}', '{"id": "parcels-parcel_id-positive_id-range", "type": "custom", "engine": "dqops", "dimension": "conformity", "implementation": {"expect": "parcel_id >= 0"}}', '{"logicalTypeOptions": {"minimum": 0}}', 120, true, 0, '[]', 'rejected', NULL, 'steward', '2027-01-02 17:05:22.940633+00', 'Ids will be renumbered.', NULL),
	(3, 1, 'depot', 'parcels', '{parcel_id,unique}', '{parcel_id}', 'unique', 'profile', NULL, '{"code": "suggest.unique", "params": {}}', '{"id": "parcels-parcel_id-unique", "metric": "duplicateValues", "mustBe": 0}', '{"unique": true}', 120, true, 0, '[]', 'accepted', NULL, 'steward', '2027-01-02 17:05:23.48792+00', NULL, 'depot.parcels'),
	(4, 1, 'depot', 'parcels', '{parcel,parcel_code,pattern}', '{parcel}', 'pattern', 'template', 'parcel_code', '{"code": "suggest.by_name", "params": {"description": "A parcel''s code is P and four digits."}}', '{"id": "parcels-parcel-parcel_code-pattern", "metric": "invalidValues", "arguments": {"pattern": "^P[0-9]{4}$"}, "mustBe": 0}', '{"logicalTypeOptions": {"pattern": "^P[0-9]{4}$"}}', 120, true, 0, '[]', 'accepted', NULL, 'steward', '2027-01-02 17:05:23.488802+00', NULL, 'depot.parcels'),
	(5, 1, 'depot', 'parcels', '{parcel,not_null}', '{parcel}', 'not_null', 'profile', NULL, '{"code": "suggest.not_null", "params": {"rows": 120, "filled": 120}}', '{"id": "parcels-parcel-not_null", "metric": "nullValues", "mustBe": 0}', '{"required": true}', 120, true, 0, '[]', 'accepted', NULL, 'steward', '2027-01-02 17:05:23.489311+00', NULL, 'depot.parcels'),
	(6, 1, 'depot', 'parcels', '{parcel,unique}', '{parcel}', 'unique', 'profile', NULL, '{"code": "suggest.unique", "params": {}}', '{"id": "parcels-parcel-unique", "metric": "duplicateValues", "mustBe": 0}', '{"unique": true}', 120, true, 0, '[]', 'accepted', NULL, 'steward', '2027-01-02 17:05:23.490167+00', NULL, 'depot.parcels'),
	(7, 1, 'depot', 'parcels', '{carrier,not_null}', '{carrier}', 'not_null', 'profile', NULL, '{"code": "suggest.not_null", "params": {"rows": 120, "filled": 120}}', '{"id": "parcels-carrier-not_null", "metric": "nullValues", "mustBe": 0}', '{"required": true}', 120, true, 0, '[]', 'accepted', NULL, 'steward', '2027-01-02 17:05:23.490623+00', NULL, 'depot.parcels'),
	(8, 1, 'depot', 'parcels', '{carrier,values}', '{carrier}', 'values', 'profile', NULL, '{"code": "suggest.values", "params": {"count": 3, "least": 40}}', '{"id": "parcels-carrier-values", "metric": "invalidValues", "arguments": {"validValues": ["air", "rail", "road"]}, "mustBe": 0}', '{}', 120, true, 0, '[]', 'accepted', NULL, 'steward', '2027-01-02 17:05:23.491024+00', NULL, 'depot.parcels'),
	(9, 1, 'depot', 'parcels', '{net,not_null}', '{net}', 'not_null', 'profile', NULL, '{"code": "suggest.not_null", "params": {"rows": 120, "filled": 120}}', '{"id": "parcels-net-not_null", "metric": "nullValues", "mustBe": 0}', '{"required": true}', 120, true, 0, '[]', 'accepted', NULL, 'steward', '2027-01-02 17:05:23.492254+00', NULL, 'depot.parcels'),
	(10, 1, 'depot', 'parcels', '{net,range}', '{net}', 'range', 'profile', NULL, '{"code": "suggest.range", "params": {"low": "10", "high": "59"}}', '{"id": "parcels-net-range", "type": "custom", "engine": "dqops", "dimension": "conformity", "implementation": {"expect": "net between 0 and 160"}}', '{"logicalTypeOptions": {"minimum": 0, "maximum": 160}}', 120, true, 0, '[]', 'accepted', NULL, 'steward', '2027-01-02 17:05:23.492761+00', NULL, 'depot.parcels'),
	(11, 1, 'depot', 'parcels', '{tax,not_null}', '{tax}', 'not_null', 'profile', NULL, '{"code": "suggest.not_null", "params": {"rows": 120, "filled": 120}}', '{"id": "parcels-tax-not_null", "metric": "nullValues", "mustBe": 0}', '{"required": true}', 120, true, 0, '[]', 'accepted', NULL, 'steward', '2027-01-02 17:05:23.49366+00', NULL, 'depot.parcels'),
	(12, 1, 'depot', 'parcels', '{tax,range}', '{tax}', 'range', 'profile', NULL, '{"code": "suggest.range", "params": {"low": "1", "high": "7"}}', '{"id": "parcels-tax-range", "type": "custom", "engine": "dqops", "dimension": "conformity", "implementation": {"expect": "tax between 0 and 19"}}', '{"logicalTypeOptions": {"minimum": 0, "maximum": 19}}', 120, true, 0, '[]', 'accepted', NULL, 'steward', '2027-01-02 17:05:23.4944+00', NULL, 'depot.parcels'),
	(13, 1, 'depot', 'parcels', '{charged,not_null}', '{charged}', 'not_null', 'profile', NULL, '{"code": "suggest.not_null", "params": {"rows": 120, "filled": 120}}', '{"id": "parcels-charged-not_null", "metric": "nullValues", "mustBe": 0}', '{"required": true}', 120, true, 0, '[]', 'accepted', NULL, 'steward', '2027-01-02 17:05:23.49483+00', NULL, 'depot.parcels'),
	(14, 1, 'depot', 'parcels', '{charged,range}', '{charged}', 'range', 'profile', NULL, '{"code": "suggest.range", "params": {"low": "12", "high": "65"}}', '{"id": "parcels-charged-range", "type": "custom", "engine": "dqops", "dimension": "conformity", "implementation": {"expect": "charged between 0 and 180"}}', '{"logicalTypeOptions": {"minimum": 0, "maximum": 180}}', 120, true, 0, '[]', 'accepted', NULL, 'steward', '2027-01-02 17:05:23.495204+00', NULL, 'depot.parcels'),
	(15, 1, 'depot', 'parcels', '{carrier,net,unique}', '{carrier,net}', 'unique', 'profile', NULL, '{"code": "suggest.key", "params": {"expected": 29}}', '{"id": "parcels-carrier-net-unique", "metric": "duplicateValues", "arguments": {"properties": ["carrier", "net"]}, "mustBe": 0}', '{}', 120, true, 0, '[]', 'accepted', NULL, 'steward', '2027-01-02 17:05:23.496009+00', NULL, 'depot.parcels'),
	(16, 1, 'depot', 'parcels', '{charged,net,tax,relation}', '{charged,net,tax}', 'relation', 'profile', NULL, '{"code": "suggest.formula", "params": {"column": "charged"}}', '{"id": "parcels-charged-net-tax-relation", "type": "custom", "engine": "dqops", "dimension": "consistency", "implementation": {"expect": "charged = net + tax"}}', '{}', 120, true, 0, '[]', 'accepted', NULL, 'steward', '2027-01-02 17:05:23.496658+00', NULL, 'depot.parcels'),
	(17, 1, 'depot', 'parcels', '{row_count}', '{}', 'row_count', 'profile', NULL, '{"code": "suggest.row_count", "params": {"rows": 120}}', '{"id": "parcels-row_count", "metric": "rowCount", "mustBeGreaterOrEqualTo": 80}', '{}', 120, true, NULL, '[]', 'accepted', NULL, 'steward', '2027-01-02 17:05:23.497055+00', NULL, 'depot.parcels');

INSERT INTO dqops_staging.s1_34bf6729f3c8 (row_number, line, account, paid_on, payee, kind, amount, _flex) VALUES
	(2, 1, '0110', '2026-01-15', 'Panadería Central', 'goods', 12000.50, 'flex_invoice: F-1001'),
	(4, 3, '0120', '2026-01-20', NULL, 'services', 75000.00, 'flex_invoice: F-1003'),
	(5, 4, '0120', '2026-03-18', 'Vial Norte', 'services', -1000.00, 'flex_invoice: F-1004'),
	(6, 5, '2300', '2026-02-27', 'Cold Chain Logistics', 'services', 12000.25, 'flex_invoice: F-1005');

INSERT INTO dqops_staging.s1_c72523e5c776 (row_number, account, title, appropriated, spent, balance, _flex) VALUES
	(2, '0110', 'School meals', 50000.00, 18250.50, 31749.50, NULL),
	(3, '0120', 'Rural roads', 120000.00, 74000.00, 46000.00, NULL),
	(4, '2300', 'Vaccination campaign', 80000.00, 12500.25, 67499.75, NULL);

INSERT INTO dqops_staging.s5_6e000defbc91 (row_number, line, account, paid_on, payee, kind, amount, _flex) VALUES
	(2, 1, '0110', '2026-01-15', 'Panadería Central', 'goods', 12000.50, 'flex_invoice: F-1001'),
	(3, 2, '0110', '2026-02-13', 'Lácteos del Sur', 'goods', 6250.00, 'flex_invoice: F-1002'),
	(4, 3, '0120', '2026-01-20', 'Vial Norte', 'services', 75000.00, 'flex_invoice: F-1003'),
	(5, 4, '0120', '2026-03-18', 'Vial Norte', 'refund', -1000.00, 'flex_invoice: F-1004'),
	(6, 5, '2300', '2026-02-27', 'Cold Chain Logistics', 'services', 12000.25, 'flex_invoice: F-1005');

INSERT INTO dqops_staging.s5_9512b5e5b78c (row_number, account, title, appropriated, spent, balance, _flex) VALUES
	(2, '0110', 'School meals', 50000.00, 18250.50, 31749.50, NULL),
	(3, '0120', 'Rural roads', 120000.00, 74000.00, 46000.00, NULL),
	(4, '2300', 'Vaccination campaign', 80000.00, 12500.25, 67499.75, NULL);

INSERT INTO dqops_store.empty (n) VALUES
	(1);

INSERT INTO dqops_store.fares (line, fare) VALUES
	('Valley', 8.99),
	('Harbour', 8.10),
	('Airport', 9.00),
	('Circle', 8.30);

INSERT INTO dqops_store.network (days) VALUES
	(11);

INSERT INTO dqops_store.passengers (line, days, passengers) VALUES
	('Valley', 11, 578703),
	('Harbour', 11, 486483),
	('Airport', 11, 540504),
	('Circle', 11, 474960);

INSERT INTO dqops_store.sales (status, total) VALUES
	('paid', 152.5),
	('shipped', 192.5),
	('new', 157.5);

INSERT INTO legacy.new_payees (id, name) VALUES
	(1, 'Rural Roads'),
	(3, 'School Meals');

INSERT INTO legacy.payees (id, name) VALUES
	(1, 'rural roads'),
	(2, NULL),
	(3, 'school meals');

INSERT INTO legacy.stations (code, name) VALUES
	('N', 'North'),
	('S', 'South');

INSERT INTO raw.city_beds_22760a22_v1 (_row, hospital, beds) VALUES
	(2, 'North', '120'),
	(3, 'South', '85');

INSERT INTO raw.city_permits_dbcb53b6_v1 (_row, "Permiso", "Barrio", "Superficie") VALUES
	(4, '0041', 'Núñez', 120.5),
	(5, '0042', 'Agronomía', 86),
	(6, '0043', 'Centro', NULL);

INSERT INTO raw.transit_fares_02b5bd7a_v1 (_row, ticket, line, fare) VALUES
	(2, 'T-0', 'Harbour', '2.64'),
	(3, 'T-1', 'Valley', '7.85'),
	(4, 'T-2', 'Valley', '3.76'),
	(5, 'T-3', 'Airport', '6.25'),
	(6, 'T-4', 'Airport', '9.00'),
	(7, 'T-5', 'Circle', '7.63'),
	(8, 'T-6', 'Valley', '5.81'),
	(9, 'T-7', 'Circle', '5.51'),
	(10, 'T-8', 'Harbour', '8.10'),
	(11, 'T-9', 'Valley', '5.25'),
	(12, 'T-10', 'Valley', '8.35'),
	(13, 'T-11', 'Circle', '8.24'),
	(14, 'T-12', 'Airport', '5.92'),
	(15, 'T-13', 'Airport', '3.61'),
	(16, 'T-14', 'Airport', '4.28'),
	(17, 'T-15', 'Airport', '5.57'),
	(18, 'T-16', 'Valley', '8.99'),
	(19, 'T-17', 'Airport', '8.97'),
	(20, 'T-18', 'Circle', '7.58'),
	(21, 'T-19', 'Valley', '7.53'),
	(22, 'T-20', 'Valley', '4.53'),
	(23, 'T-21', 'Circle', '3.13'),
	(24, 'T-22', 'Circle', '7.01'),
	(25, 'T-23', 'Circle', '6.58'),
	(26, 'T-24', 'Airport', '5.43'),
	(27, 'T-25', 'Circle', '5.51'),
	(28, 'T-26', 'Valley', '6.63'),
	(29, 'T-27', 'Circle', '8.30'),
	(30, 'T-28', 'Circle', '4.46'),
	(31, 'T-29', 'Circle', '5.41'),
	(32, 'T-30', 'Airport', '8.58'),
	(33, 'T-31', 'Airport', '8.14'),
	(34, 'T-32', 'Valley', '7.41'),
	(35, 'T-33', 'Circle', '4.17'),
	(36, 'T-34', 'Circle', '4.18'),
	(37, 'T-35', 'Airport', '5.42'),
	(38, 'T-36', 'Valley', '8.54'),
	(39, 'T-37', 'Harbour', '7.49'),
	(40, 'T-38', 'Valley', '7.08'),
	(41, 'T-39', 'Airport', '8.98');

INSERT INTO raw.transit_fares_02b5bd7a_v2 (_row, ticket, railway, fare) VALUES
	(2, 'T-0', 'Harbour', '2.64'),
	(3, 'T-1', 'Valley', '7.85'),
	(4, 'T-2', 'Valley', '3.76'),
	(5, 'T-3', 'Airport', '6.25'),
	(6, 'T-4', 'Airport', '9.00'),
	(7, 'T-5', 'Circle', '7.63'),
	(8, 'T-6', 'Valley', '5.81'),
	(9, 'T-7', 'Circle', '5.51'),
	(10, 'T-8', 'Harbour', '8.10'),
	(11, 'T-9', 'Valley', '5.25'),
	(12, 'T-10', 'Valley', '8.35'),
	(13, 'T-11', 'Circle', '8.24'),
	(14, 'T-12', 'Airport', '5.92'),
	(15, 'T-13', 'Airport', '3.61'),
	(16, 'T-14', 'Airport', '4.28'),
	(17, 'T-15', 'Airport', '5.57'),
	(18, 'T-16', 'Valley', '8.99'),
	(19, 'T-17', 'Airport', '8.97'),
	(20, 'T-18', 'Circle', '7.58'),
	(21, 'T-19', 'Valley', '7.53'),
	(22, 'T-20', 'Valley', '4.53'),
	(23, 'T-21', 'Circle', '3.13'),
	(24, 'T-22', 'Circle', '7.01'),
	(25, 'T-23', 'Circle', '6.58'),
	(26, 'T-24', 'Airport', '5.43'),
	(27, 'T-25', 'Circle', '5.51'),
	(28, 'T-26', 'Valley', '6.63'),
	(29, 'T-27', 'Circle', '8.30'),
	(30, 'T-28', 'Circle', '4.46'),
	(31, 'T-29', 'Circle', '5.41'),
	(32, 'T-30', 'Airport', '8.58'),
	(33, 'T-31', 'Airport', '8.14'),
	(34, 'T-32', 'Valley', '7.41'),
	(35, 'T-33', 'Circle', '4.17'),
	(36, 'T-34', 'Circle', '4.18'),
	(37, 'T-35', 'Airport', '5.42'),
	(38, 'T-36', 'Valley', '8.54'),
	(39, 'T-37', 'Harbour', '7.49'),
	(40, 'T-38', 'Valley', '7.08'),
	(41, 'T-39', 'Airport', '8.98'),
	(42, 'T-40', 'Harbour', '2.41'),
	(43, 'T-41', 'Harbour', '3.91'),
	(44, 'T-42', 'Airport', '6.78'),
	(45, 'T-43', 'Harbour', '7.28');

INSERT INTO raw.transit_trips_9c28f03b_v1 (_row, day, line, passengers) VALUES
	(2, '2025-02-01', 'Harbour', 26611),
	(3, '2025-02-01', 'Airport', 83606),
	(4, '2025-02-01', 'Valley', 17271),
	(5, '2025-02-01', 'Circle', 42432),
	(6, '2025-02-02', 'Harbour', 24455),
	(7, '2025-02-02', 'Airport', 73937),
	(8, '2025-02-02', 'Valley', 67915),
	(9, '2025-02-02', 'Circle', 70898),
	(10, '2025-02-03', 'Harbour', 58756),
	(11, '2025-02-03', 'Airport', 36519),
	(12, '2025-02-03', 'Valley', 21302),
	(13, '2025-02-03', 'Circle', 72944),
	(14, '2025-02-04', 'Harbour', 12715),
	(15, '2025-02-04', 'Airport', 60093),
	(16, '2025-02-04', 'Valley', 65723),
	(17, '2025-02-04', 'Circle', 88618),
	(18, '2025-02-05', 'Harbour', 9276),
	(19, '2025-02-05', 'Airport', 67377),
	(20, '2025-02-05', 'Valley', 43908),
	(21, '2025-02-05', 'Circle', 38984),
	(22, '2025-02-06', 'Harbour', 86483),
	(23, '2025-02-06', 'Airport', 22399),
	(24, '2025-02-06', 'Valley', 50606),
	(25, '2025-02-06', 'Circle', 13009),
	(26, '2025-02-07', 'Harbour', 11925),
	(27, '2025-02-07', 'Airport', 12335),
	(28, '2025-02-07', 'Valley', 79964),
	(29, '2025-02-07', 'Circle', 10206),
	(30, '2025-02-08', 'Harbour', 58965),
	(31, '2025-02-08', 'Airport', 37390),
	(32, '2025-02-08', 'Valley', 64327),
	(33, '2025-02-08', 'Circle', 12806),
	(34, '2025-02-09', 'Harbour', 78157),
	(35, '2025-02-09', 'Airport', 38057),
	(36, '2025-02-09', 'Valley', 66394),
	(37, '2025-02-09', 'Circle', 73987),
	(38, '2025-02-10', 'Harbour', 81464),
	(39, '2025-02-10', 'Airport', 39550),
	(40, '2025-02-10', 'Valley', 54311),
	(41, '2025-02-10', 'Circle', 39260);

INSERT INTO raw.transit_trips_9c28f03b_v2 (_row, "Passengers by line", col_2, col_3) VALUES
	(3, 'day', 'line', 'passengers'),
	(4, '2025-02-01', 'Harbour', '26611'),
	(5, '2025-02-01', 'Airport', '83606'),
	(6, '2025-02-01', 'Valley', '17271'),
	(7, '2025-02-01', 'Circle', '42432'),
	(8, '2025-02-02', 'Harbour', '24455'),
	(9, '2025-02-02', 'Airport', '73937'),
	(10, '2025-02-02', 'Valley', '67915'),
	(11, '2025-02-02', 'Circle', '70898'),
	(12, '2025-02-03', 'Harbour', '58756'),
	(13, '2025-02-03', 'Airport', '36519'),
	(14, '2025-02-03', 'Valley', '21302'),
	(15, '2025-02-03', 'Circle', '72944'),
	(16, '2025-02-04', 'Harbour', '12715'),
	(17, '2025-02-04', 'Airport', '60093'),
	(18, '2025-02-04', 'Valley', '65723'),
	(19, '2025-02-04', 'Circle', '88618'),
	(20, '2025-02-05', 'Harbour', '9276'),
	(21, '2025-02-05', 'Airport', '67377'),
	(22, '2025-02-05', 'Valley', '43908'),
	(23, '2025-02-05', 'Circle', '38984'),
	(24, '2025-02-06', 'Harbour', '86483'),
	(25, '2025-02-06', 'Airport', '22399'),
	(26, '2025-02-06', 'Valley', '50606'),
	(27, '2025-02-06', 'Circle', '13009'),
	(28, '2025-02-07', 'Harbour', '11925'),
	(29, '2025-02-07', 'Airport', '12335'),
	(30, '2025-02-07', 'Valley', '79964'),
	(31, '2025-02-07', 'Circle', '10206'),
	(32, '2025-02-08', 'Harbour', '58965'),
	(33, '2025-02-08', 'Airport', '37390'),
	(34, '2025-02-08', 'Valley', '64327'),
	(35, '2025-02-08', 'Circle', '12806'),
	(36, '2025-02-09', 'Harbour', '78157'),
	(37, '2025-02-09', 'Airport', '38057'),
	(38, '2025-02-09', 'Valley', '66394'),
	(39, '2025-02-09', 'Circle', '73987'),
	(40, '2025-02-10', 'Harbour', '81464'),
	(41, '2025-02-10', 'Airport', '39550'),
	(42, '2025-02-10', 'Valley', '54311'),
	(43, '2025-02-10', 'Circle', '39260'),
	(44, '2025-02-11', 'Harbour', '37676'),
	(45, '2025-02-11', 'Airport', '69241'),
	(46, '2025-02-11', 'Valley', '46982'),
	(47, '2025-02-11', 'Circle', '11816');

INSERT INTO raw.transit_trips_9c28f03b_v3 (_row, day, line, passengers) VALUES
	(4, '2025-02-01', 'Harbour', 26611),
	(5, '2025-02-01', 'Airport', 83606),
	(6, '2025-02-01', 'Valley', 17271),
	(7, '2025-02-01', 'Circle', 42432),
	(8, '2025-02-02', 'Harbour', 24455),
	(9, '2025-02-02', 'Airport', 73937),
	(10, '2025-02-02', 'Valley', 67915),
	(11, '2025-02-02', 'Circle', 70898),
	(12, '2025-02-03', 'Harbour', 58756),
	(13, '2025-02-03', 'Airport', 36519),
	(14, '2025-02-03', 'Valley', 21302),
	(15, '2025-02-03', 'Circle', 72944),
	(16, '2025-02-04', 'Harbour', 12715),
	(17, '2025-02-04', 'Airport', 60093),
	(18, '2025-02-04', 'Valley', 65723),
	(19, '2025-02-04', 'Circle', 88618),
	(20, '2025-02-05', 'Harbour', 9276),
	(21, '2025-02-05', 'Airport', 67377),
	(22, '2025-02-05', 'Valley', 43908),
	(23, '2025-02-05', 'Circle', 38984),
	(24, '2025-02-06', 'Harbour', 86483),
	(25, '2025-02-06', 'Airport', 22399),
	(26, '2025-02-06', 'Valley', 50606),
	(27, '2025-02-06', 'Circle', 13009),
	(28, '2025-02-07', 'Harbour', 11925),
	(29, '2025-02-07', 'Airport', 12335),
	(30, '2025-02-07', 'Valley', 79964),
	(31, '2025-02-07', 'Circle', 10206),
	(32, '2025-02-08', 'Harbour', 58965),
	(33, '2025-02-08', 'Airport', 37390),
	(34, '2025-02-08', 'Valley', 64327),
	(35, '2025-02-08', 'Circle', 12806),
	(36, '2025-02-09', 'Harbour', 78157),
	(37, '2025-02-09', 'Airport', 38057),
	(38, '2025-02-09', 'Valley', 66394),
	(39, '2025-02-09', 'Circle', 73987),
	(40, '2025-02-10', 'Harbour', 81464),
	(41, '2025-02-10', 'Airport', 39550),
	(42, '2025-02-10', 'Valley', 54311),
	(43, '2025-02-10', 'Circle', 39260),
	(44, '2025-02-11', 'Harbour', 37676),
	(45, '2025-02-11', 'Airport', 69241),
	(46, '2025-02-11', 'Valley', 46982),
	(47, '2025-02-11', 'Circle', 11816);

INSERT INTO shop.orders (order_id, email, status, total) VALUES
	(1, 'buyer1@example.com', 'paid', 2.5),
	(2, 'buyer2@example.com', 'shipped', 5.0),
	(3, 'buyer3@example.com', 'new', 7.5),
	(4, 'buyer4@example.com', 'paid', 10.0),
	(5, 'buyer5@example.com', 'shipped', 12.5),
	(6, 'buyer6@example.com', 'new', 15.0),
	(7, 'buyer7@example.com', 'paid', -5),
	(8, 'buyer8@example.com', 'shipped', 20.0),
	(9, 'buyer9@example.com', 'new', 22.5),
	(10, 'buyer10@example.com', 'paid', 25.0),
	(11, 'buyer11@example.com', 'shipped', 27.5),
	(12, 'buyer12@example.com', 'new', 30.0),
	(13, 'buyer13@example.com', 'paid', 32.5),
	(14, 'buyer14@example.com', 'shipped', 35.0),
	(15, 'buyer15@example.com', 'new', 37.5),
	(16, 'buyer16@example.com', 'paid', 40.0),
	(17, 'buyer17@example.com', 'shipped', 42.5),
	(18, 'buyer18@example.com', 'new', 45.0),
	(19, 'buyer19@example.com', 'paid', 47.5),
	(20, 'buyer20@example.com', 'shipped', 50.0);

SELECT pg_catalog.setval('dqops.alert_messages_id_seq', 3, true);

SELECT pg_catalog.setval('dqops.code_drafts_id_seq', 1, false);

SELECT pg_catalog.setval('dqops.contract_reviews_id_seq', 2, true);

SELECT pg_catalog.setval('dqops.contract_runs_id_seq', 3, true);

SELECT pg_catalog.setval('dqops.decisions_id_seq', 26, true);

SELECT pg_catalog.setval('dqops.ingestion_findings_id_seq', 37, true);

SELECT pg_catalog.setval('dqops.ledger_attempts_id_seq', 23, true);

SELECT pg_catalog.setval('dqops.mart_build_history_id_seq', 9, true);

SELECT pg_catalog.setval('dqops.model_calls_id_seq', 1, false);

SELECT pg_catalog.setval('dqops.model_consents_id_seq', 1, false);

SELECT pg_catalog.setval('dqops.observations_id_seq', 16, true);

SELECT pg_catalog.setval('dqops.parse_repair_audit_id_seq', 3, true);

SELECT pg_catalog.setval('dqops.raw_table_versions_id_seq', 9, true);

SELECT pg_catalog.setval('dqops.repair_calibrations_id_seq', 1, true);

SELECT pg_catalog.setval('dqops.repairs_id_seq', 3, true);

SELECT pg_catalog.setval('dqops.stage_runs_id_seq', 31, true);

SELECT pg_catalog.setval('dqops.submission_ids', 8, true);

SELECT pg_catalog.setval('dqops.suggestion_runs_id_seq', 1, true);

SELECT pg_catalog.setval('dqops.suggestions_id_seq', 17, true);

ALTER TABLE ONLY dqops.accepted_rules
    ADD CONSTRAINT accepted_rules_pkey PRIMARY KEY (schema_name, table_name, rule_id);

ALTER TABLE ONLY dqops.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);

ALTER TABLE ONLY dqops.alert_messages
    ADD CONSTRAINT alert_messages_pkey PRIMARY KEY (id);

ALTER TABLE ONLY dqops.alert_outbox
    ADD CONSTRAINT alert_outbox_pkey PRIMARY KEY (finding_id, severity, channel);

ALTER TABLE ONLY dqops.audited_resources
    ADD CONSTRAINT audited_resources_pkey PRIMARY KEY (resource_id);

ALTER TABLE ONLY dqops.canary_probes
    ADD CONSTRAINT canary_probes_pkey PRIMARY KEY (portal);

ALTER TABLE ONLY dqops.change_signatures
    ADD CONSTRAINT change_signatures_pkey PRIMARY KEY (signature);

ALTER TABLE ONLY dqops.check_results
    ADD CONSTRAINT check_results_pkey PRIMARY KEY (run, "position");

ALTER TABLE ONLY dqops.check_samples
    ADD CONSTRAINT check_samples_pkey PRIMARY KEY (run, "position");

ALTER TABLE ONLY dqops.code_drafts
    ADD CONSTRAINT code_drafts_pkey PRIMARY KEY (id);

ALTER TABLE ONLY dqops.contract_objects
    ADD CONSTRAINT contract_objects_pkey PRIMARY KEY (contract_id, object_name);

ALTER TABLE ONLY dqops.contract_reviews
    ADD CONSTRAINT contract_reviews_pkey PRIMARY KEY (id);

ALTER TABLE ONLY dqops.contract_reviews
    ADD CONSTRAINT contract_reviews_run_key UNIQUE (run);

ALTER TABLE ONLY dqops.contract_runs
    ADD CONSTRAINT contract_runs_pkey PRIMARY KEY (id);

ALTER TABLE ONLY dqops.decisions
    ADD CONSTRAINT decisions_pkey PRIMARY KEY (id);

ALTER TABLE ONLY dqops.drift_verdicts
    ADD CONSTRAINT drift_verdicts_pkey PRIMARY KEY (resource_id, version, revision);

ALTER TABLE ONLY dqops.ingestion_findings
    ADD CONSTRAINT ingestion_findings_mode_input_hash_episode_key UNIQUE (mode, input_hash, episode);

ALTER TABLE ONLY dqops.ingestion_findings
    ADD CONSTRAINT ingestion_findings_pkey PRIMARY KEY (id);

ALTER TABLE ONLY dqops.ledger_attempts
    ADD CONSTRAINT ledger_attempts_pkey PRIMARY KEY (id);

ALTER TABLE ONLY dqops.live_versions
    ADD CONSTRAINT live_versions_pkey PRIMARY KEY (resource_identity);

ALTER TABLE ONLY dqops.live_versions
    ADD CONSTRAINT live_versions_version_id_key UNIQUE (version_id);

ALTER TABLE ONLY dqops.mart_build_history
    ADD CONSTRAINT mart_build_history_pkey PRIMARY KEY (id);

ALTER TABLE ONLY dqops.mart_definitions
    ADD CONSTRAINT mart_definitions_pkey PRIMARY KEY (mart_id);

ALTER TABLE ONLY dqops.mart_sources
    ADD CONSTRAINT mart_sources_pkey PRIMARY KEY (mart_id, schema_name, table_name);

ALTER TABLE ONLY dqops.model_calls
    ADD CONSTRAINT model_calls_pkey PRIMARY KEY (id);

ALTER TABLE ONLY dqops.model_consents
    ADD CONSTRAINT model_consents_pkey PRIMARY KEY (id);

ALTER TABLE ONLY dqops.mutes
    ADD CONSTRAINT mutes_pkey PRIMARY KEY (mode, input_hash);

ALTER TABLE ONLY dqops.observations
    ADD CONSTRAINT observations_build_id_key UNIQUE (build_id);

ALTER TABLE ONLY dqops.observations
    ADD CONSTRAINT observations_pkey PRIMARY KEY (id);

ALTER TABLE ONLY dqops.parse_repair_audit
    ADD CONSTRAINT parse_repair_audit_pkey PRIMARY KEY (id);

ALTER TABLE ONLY dqops.raw_table_versions
    ADD CONSTRAINT raw_table_versions_pkey PRIMARY KEY (id);

ALTER TABLE ONLY dqops.raw_table_versions
    ADD CONSTRAINT raw_table_versions_resource_identity_version_key UNIQUE (resource_identity, version);

ALTER TABLE ONLY dqops.repair_autonomy
    ADD CONSTRAINT repair_autonomy_pkey PRIMARY KEY (repair_class);

ALTER TABLE ONLY dqops.repair_calibrations
    ADD CONSTRAINT repair_calibrations_pkey PRIMARY KEY (id);

ALTER TABLE ONLY dqops.repairs
    ADD CONSTRAINT repairs_pkey PRIMARY KEY (id);

ALTER TABLE ONLY dqops.repairs
    ADD CONSTRAINT repairs_version_id_key UNIQUE (version_id);

ALTER TABLE ONLY dqops.rule_templates
    ADD CONSTRAINT rule_templates_pkey PRIMARY KEY (id);

ALTER TABLE ONLY dqops.schema_snapshots
    ADD CONSTRAINT schema_snapshots_pkey PRIMARY KEY (resource_id, version, revision);

ALTER TABLE ONLY dqops.schema_snapshots
    ADD CONSTRAINT schema_snapshots_version_id_key UNIQUE (version_id);

ALTER TABLE ONLY dqops.source_states
    ADD CONSTRAINT source_states_pkey PRIMARY KEY (resource_identity);

ALTER TABLE ONLY dqops.stage_runs
    ADD CONSTRAINT stage_runs_pkey PRIMARY KEY (id);

ALTER TABLE ONLY dqops.submission_jobs
    ADD CONSTRAINT submission_jobs_pkey PRIMARY KEY (id);

ALTER TABLE ONLY dqops.submission_jobs
    ADD CONSTRAINT submission_jobs_submission_id_name_key UNIQUE (submission_id, name);

ALTER TABLE ONLY dqops.submissions
    ADD CONSTRAINT submissions_pkey PRIMARY KEY (id);

ALTER TABLE ONLY dqops.submissions
    ADD CONSTRAINT submissions_request_key UNIQUE (request);

ALTER TABLE ONLY dqops.suggestion_runs
    ADD CONSTRAINT suggestion_runs_pkey PRIMARY KEY (id);

ALTER TABLE ONLY dqops.suggestions
    ADD CONSTRAINT suggestions_pkey PRIMARY KEY (id);

ALTER TABLE ONLY dqops.suggestions
    ADD CONSTRAINT suggestions_schema_name_table_name_topic_key UNIQUE (schema_name, table_name, topic);

ALTER TABLE ONLY dqops.template_vectors
    ADD CONSTRAINT template_vectors_pkey PRIMARY KEY (text);

ALTER TABLE ONLY legacy.new_payees
    ADD CONSTRAINT new_payees_pkey PRIMARY KEY (id);

CREATE INDEX check_samples_expires_at_idx ON dqops.check_samples USING btree (expires_at);

CREATE INDEX contract_runs_contract_id_id_idx ON dqops.contract_runs USING btree (contract_id, id);

CREATE INDEX contract_runs_started_at_idx ON dqops.contract_runs USING btree (started_at) WHERE has_results;

CREATE INDEX decisions_subject_idx ON dqops.decisions USING btree (subject);

CREATE INDEX drift_verdicts_classified_at_idx ON dqops.drift_verdicts USING btree (classified_at) WHERE (signature IS NOT NULL);

CREATE UNIQUE INDEX ingestion_findings_mode_input_hash_idx ON dqops.ingestion_findings USING btree (mode, input_hash) WHERE (resolved_at IS NULL);

CREATE INDEX ingestion_findings_resource_id_idx ON dqops.ingestion_findings USING hash (resource_id);

CREATE INDEX ingestion_findings_severity_mode_input_hash_idx ON dqops.ingestion_findings USING btree (severity, mode, input_hash) WHERE ((resolved_at IS NULL) AND (acknowledged_at IS NULL));

CREATE INDEX ledger_attempts_job_record_key_id_idx ON dqops.ledger_attempts USING btree (job, record_key, id);

CREATE INDEX ledger_changes_attempt_id_idx ON dqops.ledger_changes USING btree (attempt_id);

CREATE INDEX ledger_errors_attempt_id_idx ON dqops.ledger_errors USING btree (attempt_id);

CREATE INDEX mart_build_history_mart_id_built_at_idx ON dqops.mart_build_history USING btree (mart_id, built_at);

CREATE INDEX mart_sources_schema_name_table_name_idx ON dqops.mart_sources USING btree (schema_name, table_name);

CREATE INDEX mart_sources_upstream_mart_idx ON dqops.mart_sources USING btree (upstream_mart) WHERE (upstream_mart IS NOT NULL);

CREATE INDEX mart_sources_version_id_idx ON dqops.mart_sources USING btree (version_id);

CREATE INDEX model_calls_run_id_idx ON dqops.model_calls USING btree (run_id);

CREATE UNIQUE INDEX model_consents_purpose_idx ON dqops.model_consents USING btree (purpose) WHERE (revoked_at IS NULL);

CREATE INDEX observations_resource_id_observed_at_idx ON dqops.observations USING btree (resource_id, observed_at);

CREATE INDEX parse_repair_audit_repair_id_idx ON dqops.parse_repair_audit USING btree (repair_id);

CREATE INDEX query_analytics_queried_at_idx ON dqops.query_analytics USING btree (queried_at);

CREATE INDEX raw_table_versions_schema_name_table_name_idx ON dqops.raw_table_versions USING btree (schema_name, table_name);

CREATE INDEX repairs_resource_id_idx ON dqops.repairs USING btree (resource_id);

CREATE INDEX repairs_result_version_id_idx ON dqops.repairs USING btree (result_version_id);

CREATE INDEX stage_runs_stage_finished_at_idx ON dqops.stage_runs USING btree (stage, finished_at);

CREATE UNIQUE INDEX _next_cbcc8b3323894e888d119f32c8bb2806_line_idx ON dqops_store.passengers USING btree (line);

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON dqops.ledger_attempts FOR EACH STATEMENT EXECUTE FUNCTION dqops.refuse_ledger_edit();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON dqops.ledger_changes FOR EACH STATEMENT EXECUTE FUNCTION dqops.refuse_ledger_edit();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON dqops.ledger_errors FOR EACH STATEMENT EXECUTE FUNCTION dqops.refuse_ledger_edit();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON dqops.parse_repair_audit FOR EACH STATEMENT EXECUTE FUNCTION dqops.refuse_ledger_edit();

ALTER TABLE ONLY dqops.alert_outbox
    ADD CONSTRAINT alert_outbox_finding_id_fkey FOREIGN KEY (finding_id) REFERENCES dqops.ingestion_findings(id) ON DELETE CASCADE;

ALTER TABLE ONLY dqops.contract_reviews
    ADD CONSTRAINT contract_reviews_run_fkey FOREIGN KEY (run) REFERENCES dqops.contract_runs(id);

ALTER TABLE ONLY dqops.drift_verdicts
    ADD CONSTRAINT drift_verdicts_resource_id_version_revision_fkey FOREIGN KEY (resource_id, version, revision) REFERENCES dqops.schema_snapshots(resource_id, version, revision) ON DELETE CASCADE;

ALTER TABLE ONLY dqops.live_versions
    ADD CONSTRAINT live_versions_version_id_fkey FOREIGN KEY (version_id) REFERENCES dqops.raw_table_versions(id);

ALTER TABLE ONLY dqops.mart_sources
    ADD CONSTRAINT mart_sources_mart_id_fkey FOREIGN KEY (mart_id) REFERENCES dqops.mart_definitions(mart_id) ON DELETE CASCADE;

ALTER TABLE ONLY dqops.mart_sources
    ADD CONSTRAINT mart_sources_version_id_fkey FOREIGN KEY (version_id) REFERENCES dqops.raw_table_versions(id);

ALTER TABLE ONLY dqops.model_calls
    ADD CONSTRAINT model_calls_consent_id_fkey FOREIGN KEY (consent_id) REFERENCES dqops.model_consents(id);

ALTER TABLE ONLY dqops.parse_repair_audit
    ADD CONSTRAINT parse_repair_audit_repair_id_fkey FOREIGN KEY (repair_id) REFERENCES dqops.repairs(id);

ALTER TABLE ONLY dqops.repairs
    ADD CONSTRAINT repairs_previous_live_id_fkey FOREIGN KEY (previous_live_id) REFERENCES dqops.raw_table_versions(id);

ALTER TABLE ONLY dqops.repairs
    ADD CONSTRAINT repairs_result_version_id_fkey FOREIGN KEY (result_version_id) REFERENCES dqops.raw_table_versions(id);

ALTER TABLE ONLY dqops.repairs
    ADD CONSTRAINT repairs_version_id_fkey FOREIGN KEY (version_id) REFERENCES dqops.raw_table_versions(id);

ALTER TABLE ONLY dqops.schema_snapshots
    ADD CONSTRAINT schema_snapshots_version_id_fkey FOREIGN KEY (version_id) REFERENCES dqops.raw_table_versions(id) ON DELETE SET NULL;

ALTER TABLE ONLY dqops.submission_jobs
    ADD CONSTRAINT submission_jobs_submission_id_fkey FOREIGN KEY (submission_id) REFERENCES dqops.submissions(id) ON DELETE CASCADE;

ALTER TABLE ONLY dqops.suggestions
    ADD CONSTRAINT suggestions_run_fkey FOREIGN KEY (run) REFERENCES dqops.suggestion_runs(id);

GRANT USAGE ON SCHEMA dqops TO frozen_reader;

GRANT USAGE ON SCHEMA mart TO frozen_reader;

GRANT SELECT ON TABLE dqops.servable_marts TO frozen_reader;

GRANT SELECT ON TABLE mart.empty TO frozen_reader;

GRANT SELECT ON TABLE mart.fares TO frozen_reader;

GRANT SELECT ON TABLE mart.network TO frozen_reader;

GRANT SELECT(days) ON TABLE mart.network TO PUBLIC;

GRANT SELECT ON TABLE mart.passengers TO frozen_reader;

GRANT SELECT ON TABLE mart.sales TO frozen_reader;

GRANT SELECT ON TABLE public.busy_lines TO frozen_reader;

update dqops.raw_table_versions set storage = c.oid || '/' || c.relfilenode
from pg_class as c where c.oid = to_regclass(format('%I.%I', schema_name, table_name));
update dqops.schema_snapshots set storage = v.storage from dqops.raw_table_versions as v where v.id = version_id;
update dqops.schema_snapshots set storage = c.oid || '/' || c.relfilenode
from pg_class as c where c.oid = to_regclass(substring(resource_id from '^watch::(.*)'));
