from camelcards import score
from camelcards.client import PlayerClient


def test_a_claim_that_does_not_count_reveals_nothing(embedded, slug):
    client = embedded.client
    client.create_board(slug, kind="race", hints=True)
    answers = score(client.race_input(slug, "a"))
    [link] = embedded.http.get(f"/v1/boards/{slug}/players").json()["items"]

    def claim(answer, key):
        sent = {"player": "a", "part": 1, "answer": answer}
        path = f"/v1/boards/{slug}/claims"
        return embedded.http.post(path, json=sent, headers={"Idempotency-Key": slug + key}).json()

    def own_claim(answer):
        token = {"Authorization": f"Bearer {link['token']}"}
        sent = {"part": 1, "answer": answer}
        return embedded.http.post("/v1/play/claims?wait=30", json=sent, headers=token).json()

    counted = claim(answers.part1 + 1, "counted")
    assert claim(answers.part1, "star")["correct"]
    assert claim(answers.part1 + 1, "counted") == counted
    nothing = {"correct": False, "stars": 1, "wrong_left": 9, "explanations": [], "pending": False}
    assert claim(answers.part2, "free") == claim(answers.part2, "free") == nothing
    assert own_claim(answers.part2) == nothing | {
        "repeated": False,
        "pending": False,
        "remark": None,
    }


def test_a_wrong_number_costs_one_try_by_a_key_and_a_token_together(embedded, slug):
    client = embedded.client
    client.create_board(slug, kind="race", max_wrong=2)
    [link] = client.add_players(slug, ["a"])
    with PlayerClient(link.link) as player:
        verdicts = [client.claim(slug, "a", part=1, answer=number) for number in (1, 1)]
        verdicts += [player.claim(part=1, answer=number) for number in (1, 2)]
    verdicts.append(client.claim(slug, "a", part=1, answer=2))
    assert [verdict.wrong_left for verdict in verdicts] == [1, 1, 1, 0, 0]
    assert [claim.answer for claim in client.claims(slug)] == [2, 1]
