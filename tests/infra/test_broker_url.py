import pytest

from camelcards.infra.messaging.broker_url import BrokerURL


@pytest.mark.parametrize(
    ("text", "for_celery"),
    [
        ("redis://host", "redis://host:6379/0"),
        ("redis://me:a;b@c+d@[::1]:7000/3", "redis://me:a%3Bb%40c%2Bd@[::1]:7000/3"),
        ("rediss://:a%2Fb@host/?ssl_ca_certs=/ca.pem", "rediss://:a%2Fb@host:6379/0"),
        ("redis+socket:///run/r.sock?virtual_host=2", "redis+socket:///run/r.sock?virtual_host=2"),
        ("unix://:pw@/run/r.sock?db=2", "redis+socket://:pw@/run/r.sock?virtual_host=2"),
        ("sentinel://one?master_name=m", "sentinel://one:26379/0"),
        (
            "sentinel://one:1; sentinel://:a;b@two:2/4?master_name=m;",
            "sentinel://:a%3Bb@one:1/4;sentinel://:a%3Bb@two:2/4",
        ),
        (
            "sentinel://:pw@one/4?master_name=m;sentinel://:pw@two/4?master_name=m",
            "sentinel://:pw@one:26379/4;sentinel://:pw@two:26379/4",
        ),
    ],
)
def test_urls_are_read_as_people_write_them(text, for_celery):
    assert BrokerURL.parse(text).for_celery == for_celery


def test_passwords_are_read_whole_and_never_shown():
    url = BrokerURL.parse("sentinel://:hunter2@one?master_name=m&sentinel_password=hunter+3=%26")
    assert (url.password, url.sentinel_password) == ("hunter2", "hunter+3=&")
    assert url.location == "sentinel://one:26379/0"
    assert "hunter" not in repr(url)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("localhost:6379", "should be redis://"),
        ("redis://:hunter/2@host", "should be redis://"),
        ("redis://:hunter#2@host", "should be redis://"),
        ("redis://host/first", "should be redis://"),
        ("redis://one;redis://two", "only sentinels"),
        ("redis://host?master_name=m", "no options"),
        ("redis+socket://run/redis.sock", "redis+socket:///PATH"),
        ("unix:///run/redis.sock?db=1&virtual_host=2", "only one database number"),
        ("sentinel://:hunter2@one;sentinel://two", "master_name"),
        ("sentinel://one,two?master_name=m", "sentinel://HOST:PORT;sentinel://"),
        ("sentinel://one:1;two:2?master_name=m", "sentinel://HOST:PORT;sentinel://"),
        ("sentinel://one/1;sentinel://two/2?master_name=m", "only one database number"),
        ("sentinel://:hunter2@one;sentinel://:hunter3@two?master_name=m", "only one password"),
        ("sentinel://one?master_name=m&sentinel_password=a&hunter2", "no options but"),
        ("sentinel://one?master_name=m&ssl_ca_certs=/ca.pem", "ssl=true"),
    ],
)
def test_a_bad_url_is_refused_with_its_cause_and_without_its_password(text, cause):
    with pytest.raises(ValueError, match=r"^(with|should)") as refusal:
        BrokerURL.parse(text)
    assert cause in str(refusal.value)
    assert "hunter" not in str(refusal.value)
