"""The pages, rendered from the same functions as the API. Scripts only improve plain forms.

A form that does just what a route does calls that route's function.
"""

from camelcards_api.pages import (
    add_players,
    board,
    check,
    delete,
    docs,
    erase,
    home,
    job_and_batch,
    join,
    lists,
    manage,
    manage_player,
    new_race,
    play,
    race_settings,
    sign_in,
)

# /jobs/delete must come before /jobs/{job_id}, and /boards/new before /boards/{slug}.
ROUTERS = [
    home.router,
    lists.router,
    delete.router,
    job_and_batch.router,
    check.router,
    new_race.router,
    board.router,
    manage.router,
    manage_player.router,
    add_players.router,
    race_settings.router,
    erase.router,
    join.router,
    play.router,
    sign_in.router,
    docs.router,
]
