-- name: of_resource
select mode, reason from dqops.gaps where resource_id = %(resource)s order by mode;

-- name: of_run
-- The retry stage adds to its run's id.
select resource_id, mode, reason, runs, count(*) over () as total from dqops.gaps
where last_run_id in (%(run)s, %(run)s || '/retry')
order by resource_id, mode limit %(limit)s offset %(offset)s;
