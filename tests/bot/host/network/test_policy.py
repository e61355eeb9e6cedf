"""The list as data. Nothing here opens a socket or resolves a name."""

from ipaddress import ip_address

import pytest
from pydantic import TypeAdapter, ValidationError

from bot.config.network import NetworkList
from bot.host.drivers.declaration import drivers
from bot.host.network import defaults
from bot.host.network.addresses import scope_of
from bot.host.network.policy import Policy, Refused
from bot.host.network.upstream import ProxySettings
from bot.link.destinations import Destination
from bot.link.messages import HostGrant

parse, entries = Destination.parse, TypeAdapter(NetworkList).validate_python
OWN = frozenset({ip_address("93.184.216.1")})


def test_entries_are_read_as_people_type_them():
    typed = {
        " Example.COM. ": "example.com",
        "https://user:word@Example.com/simple/?a=b": "example.com",
        "http://example.com:8080/": "example.com:8080",
        "example.com/path": "example.com",
        ".example.com": "*.example.com",
        "*.Example.com:8443": "*.example.com:8443",
        "bücher.example": "xn--bcher-kva.example",
        "LocalHost:5432": "localhost:5432",
        "postgres://localhost:5432/app": "localhost:5432",
        "http://127.0.0.1": "127.0.0.1:80",
        "[::1]:5432": "[::1]:5432",
        "2001:DB8:0::1": "[2001:db8::1]",
        "[::ffff:10.0.0.1]:81": "10.0.0.1:81",
        "ALL": "all",
    }
    assert entries(list(typed)) == entries(list(typed.values())) == tuple(typed.values())
    assert entries("all") == ("all",)


def test_a_bad_entry_is_told_what_to_write():
    bad = "", "*", "a b", "a,b", "a..b", "*a.com", "a.*.com", "a:0", "a:65536", "a:x", "[::1"
    for entry in (*bad, "10.0.0.0/8", "0x7f.1", "2130706433", "fe80::1%eth0", "a" * 64 + ".com"):
        with pytest.raises(ValidationError, match="one name, wildcard or address"):
            entries([entry])
    for entry in ("localhost", "127.0.0.1", "::1"):
        with pytest.raises(ValidationError, match="name the port too"):
            entries([entry])


def test_an_address_has_its_scope_in_every_spelling():
    scopes = {
        "public": "93.184.216.34 2606:2800:220:1::1 64:ff9b::5db8:d822",
        "private": "10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 fd00::1 fec0::1 224.0.0.1 "
        "::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::a00:1",
        "local": "127.0.0.1 127.9.9.9 ::1 0.0.0.0 :: ::ffff:127.0.0.1 93.184.216.1",
        "link_local": "169.254.169.254 fe80::1 ::ffff:169.254.169.254 100.100.100.200 "
        "fd00:ec2::254",
    }
    for scope, addresses in scopes.items():
        assert {scope_of(ip_address(it), OWN) for it in addresses.split()} == {scope}


def verdict(wanted, addresses, *, is_open=False):
    policy = Policy(
        named=[*map(parse, ("forge.test", "db.test:5432", "127.0.0.1:8765"))],
        public=[parse("*.cdn.test"), *defaults.REGISTRIES],
        grants=[HostGrant("pressed.test"), HostGrant("shown.test:81", "10.0.0.5")],
        own_ports=[8765],
        own_names=[parse("bot.cdn.test"), parse("forge.test")],
        is_open=is_open,
    )
    found = {address: scope_of(address, OWN) for address in map(ip_address, addresses.split())}
    try:
        policy.admit(parse(wanted))
        return " ".join(map(str, policy.choose(parse(wanted), found)))
    except Refused as error:
        return error.refusal.cause


def test_only_a_host_that_was_named_exactly_may_have_a_private_address():
    public = "93.184.216.34"
    for wanted, addresses, expected in [
        ("pypi.org:443", public, public),
        ("registry.npmjs.org:443", public, public),
        ("pypi.org:22", public, "unlisted"),
        ("pypi.org.other.test:443", public, "unlisted"),
        ("pypi.org:443", "10.0.0.5", "private"),
        ("a.b.cdn.test:443", public, public),
        ("cdn.test:443", public, "unlisted"),
        ("bot.cdn.test:443", public, "own_server"),
        ("notcdn.test:443", public, "unlisted"),
        ("a.cdn.test:443", f"{public} 127.0.0.1", "local"),
        ("a.cdn.test:80", "169.254.169.254", "closed"),
        ("forge.test:443", "10.0.0.5", "10.0.0.5"),
        ("forge.test:5432", "10.0.0.5", "unlisted"),
        ("db.test:5432", "127.0.0.1", "127.0.0.1"),
        ("pressed.test:443", public, public),
        ("pressed.test:443", "10.0.0.5", "private"),
        ("shown.test:81", "10.0.0.6 10.0.0.5", "10.0.0.5"),
        ("shown.test:81", "10.0.0.6", "private"),
        ("127.0.0.1:8765", "127.0.0.1", "own_server"),
        ("10.0.0.7:80", "10.0.0.7", "private"),
        ("169.254.169.254:80", "169.254.169.254", "closed"),
        ("93.184.216.34:80", public, "unlisted"),
        ("127.0.0.1:22", "127.0.0.1", "closed"),
    ]:
        assert verdict(wanted, addresses) == expected, (wanted, addresses)
    for wanted, addresses, expected in [
        ("any.test:22", public, public),
        ("any.test:443", "192.168.1.1", "private"),
        ("any.test:8765", "93.184.216.1", "own_server"),
        ("bot.cdn.test:80", public, "own_server"),
        ("any.test:8765", "", "own_server"),
        ("localhost:22", "127.0.0.1", "closed"),
    ]:
        assert verdict(wanted, addresses, is_open=True) == expected, (wanted, addresses)


def test_the_default_list_has_the_forge_and_the_provider():
    for remote, own, public in [
        ("git@github.com:acme/app.git", "", "api.github.com"),
        ("ssh://git@ssh.github.com:443/acme/app", "", "github.com"),
        ("https://me:token@GitLab.com/acme/app", "", "gitlab.com"),
        ("https://git.acme.test:8443/app.git", "git.acme.test:8443", None),
        ("ssh://git@git.acme.test:2222/app.git", "git.acme.test", None),
        ("git.acme.test:app.git", "git.acme.test", None),
        ("git@localhost:app.git", "", None),
        ("/srv/a:b/app.git", "", None),
        ("file:///srv/app.git", "", None),
        ("", "", None),
    ]:
        named, usual = defaults.forge_of(remote)
        assert " ".join(map(str, named)) == own
        assert Destination(public) in usual if public else not usual
    for name, provider in (("claude", "api.anthropic.com"), ("codex", "api.openai.com")):
        traits = drivers()[name].traits(drivers()[name].options())
        assert provider in traits.providers
    env = {"X_BASE_URL": "http://u:p@gateway.test:4000/v1", "APP_URL": "http://app.test"}
    assert [*defaults.base_urls(env, ["X_*"])] == [Destination("gateway.test", 4000)]
    env = {"GOPROXY": "https://go.test,direct", "PIP_INDEX_URL": "https://pip.test/simple"}
    assert {it.host for it in defaults.mirrors(env)} == {"go.test", "pip.test"}


def test_the_operators_exceptions_skip_their_proxy():
    host = {"https_proxy": "old.test:1", "NO_PROXY": ".corp.test, 10.0.0.0/8,one.test:8443"}
    settings = ProxySettings(host, {"HTTPS_PROXY": "office.test:3128"})
    direct = "corp.test:443", "a.corp.test:443", "10.1.1.1:443", "one.test:8443", "localhost:1"
    assert not any(settings.proxy_for(parse(it), is_tunnel=True) for it in direct)
    for wanted in ("notcorp.test:443", "one.test:443"):
        assert settings.proxy_for(parse(wanted), is_tunnel=True).host == "office.test"
    assert not settings.proxy_for(parse("one.test:80"), is_tunnel=False)
