"""The pages, rendered from the same functions as the API. Scripts only improve plain forms."""

from camelcards_api.pages import (
    batch,
    board,
    check,
    deleting,
    docs,
    home,
    job,
    join,
    lists,
    manage,
    manage_player,
    new_race,
    play,
    sign_in,
)

# /jobs/delete must come before /jobs/{job_id}, and /boards/new before /boards/{slug}.
ROUTERS = [
    module.router
    for module in (
        home,
        lists,
        deleting,
        job,
        check,
        batch,
        new_race,
        board,
        manage,
        manage_player,
        join,
        play,
        sign_in,
        docs,
    )
]
