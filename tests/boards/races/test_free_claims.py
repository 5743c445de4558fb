from camelcards import score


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
