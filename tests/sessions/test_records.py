from holdover.events import Prompt
from holdover.sessions import records


def test_a_sessions_prompts_and_rewinds_are_found_without_reading_its_other_events(rig):
    rig.chat().prompt("Round the totals")
    session, run = rig.session(), []
    with rig.services.database.read() as connection:
        connection.connection.dbapi_connection.set_trace_callback(run.append)
        assert records.rewound_stretches(connection, session) == []
        assert len(list(records.read_events(connection, session, steering=Prompt.kind))) == 1
        assert len(list(records.prompts_before(connection, session, session.position))) == 1
        statements = [each for each in run if "FROM events" in each]
        plans = [str(connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {each}").all()) for each in statements]
    assert ["INDEX events_that_steer" in plan for plan in plans] == [True] * 3
