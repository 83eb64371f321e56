"""Defines the rules for keys and tokens whose issuer gives them a shape of their own."""

import re

from holdover.privacy.rules import Rule
from holdover.privacy.values import looks_generated

SHORTEST = 15
"""Each of these tokens lies within a word of at least this length."""
SIGN = r"\d|[A-Z][A-Z]|[a-z]{20}|[A-Z][a-z][A-Z]"
"""A pattern that such a word matches too, unlike most paths and identifiers."""

_MIXED, _HEX = "a1B2c3D4e5", "0a1b2c3d"
# In escaped JSON, a line starts after the `n` of `\n`.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt]))"
_WORD_START = r"(?:(?<![\w-])|(?<=\\[nt]))"
_END = r"(?![A-Za-z0-9])"


def _is_key_like(value: str) -> bool:
    """Tell a key from a long slug such as `sk-learn-compatible-estimators`."""
    return any(len(part) >= 16 or looks_generated(part) for part in value[3:].split("-"))


def _has_generated_part(value: str) -> bool:
    """Tell a token from an identifier that starts as one does, such as `ops_dashboard_refresh_interval_v2`."""
    parts = re.split(r"[_.~-]", value[:400])
    is_slug = sum(part.isalpha() and part.islower() for part in parts) * 2 > len(parts) > 4
    return not is_slug and any(len(part) >= 8 and looks_generated(part) for part in parts)


def _prefixed(name: str, prefixes: str, length: int, alphabet: str = r"\w-") -> Rule:
    """Make the rule for tokens that are one of `prefixes` and then at least `length` characters of `alphabet`."""
    starts = prefixes.split()
    body = (_HEX * 20)[:length]
    return Rule(
        name,
        tuple(start.lower() for start in starts),
        rf"{_WORD_START}(?:{'|'.join(map(re.escape, starts))})[{alphabet}]{{{length},}}+",
        tuple(f"«{start}{body}»" for start in starts),
        (f"{starts[0]}name", f"{starts[0]}{'some_long_name_' * 8}"),
        _has_generated_part,
    )


def _shaped(name: str, hints: str, pattern: str, example: str, counter_example: str) -> Rule:
    return Rule(name, tuple(hints.split()), pattern, (f"«{example}»",), (counter_example,))


_ALNUM, _BASE64, _DOTTED = "A-Za-z0-9", r"\w+/=-", r"\w.=-"

RULES = (
    _shaped("Holdover", "hov_", rf"{_START}hov_[0-9a-f]{{48}}", "hov_" + _HEX * 6, "hov_token"),
    _shaped("Anthropic", "sk-ant-", r"sk-ant-[\w-]{12,}+", f"sk-ant-api03-{_MIXED * 4}", "sk-ant-..."),
    Rule(
        "OpenAI and alike",
        ("sk-",),
        rf"{_WORD_START}sk-[\w-]{{20,}}+",
        (f"«sk-proj-{_MIXED * 4}»",),
        ("sk-learn-compatible-estimators", "task-management-service-configuration"),
        _is_key_like,
    ),
    _shaped(
        "Stripe",
        "k_live_ k_test_ k_prod_ whsec_",
        r"(?:[sr]k_(?:live|test|prod)|whsec)_\w{12,}+",
        f"sk_live_{_MIXED * 3}",
        f"pk_live_{_MIXED * 3}",
    ),
    _shaped(
        "GitHub",
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_",
        r"gh[pousr]_[A-Za-z0-9]{20,}+|github_pat_\w{20,}+",
        f"ghp_{_MIXED * 4}",
        "ghp_import",
    ),
    _shaped(
        "GitLab",
        "glpat- glrt- gldt- glcbt- glptt- glft- glffct- glimt- gloas- glsoat- glagent- gr1348941",
        r"(?:gl(?:pat|rt|dt|cbt|ptt|ft|ffct|imt|oas|soat|agent)-|GR1348941)[\w-]{16,}+(?:\.[0-9a-z]{2,9}\b){0,2}",
        f"glpat-{_MIXED * 2}",
        "glpat-xxx",
    ),
    _shaped(
        "AWS",
        "akia asia abia acca",
        rf"{_START}A(?:KIA|SIA|BIA|CCA)[A-Z0-9]{{16}}{_END}",
        "AKIA" + "A1B2" * 4,
        "ASIA_PACIFIC_REGION_NAME",
    ),
    _shaped(
        "Google",
        "aiza ya29. gocspx- 1//0",
        rf"(?:AIza|ya29\.(?:c\.)?|GOCSPX-|{_START}1//0)[\w-]{{24,}}+",
        f"AIza{_MIXED * 4}",
        "AIzaSy...",
    ),
    _shaped("Slack", "xox xapp-", r"(?:xox[a-z]|xapp)-[A-Za-z0-9-]{10,}+", f"xoxb-{_MIXED * 3}", "xoxb-..."),
    _shaped("PyPI", "pypi-age", r"pypi-AgE[\w-]{20,}+", f"pypi-AgE{_MIXED * 5}", "pypi-publish-action"),
    _shaped(
        "SendGrid",
        "sg.",
        rf"{_WORD_START}SG\.[\w-]{{16,}}+\.[\w-]{{16,}}+",
        f"SG.{_MIXED * 2}.{_MIXED * 4}",
        "MSG.some_long_attribute.another_long_attribute",
    ),
    _shaped("age", "age-secret-key-", r"AGE-SECRET-KEY-[A-Z0-9]{20,}+", "AGE-SECRET-KEY-" + "A1B2" * 9, "age1abc"),
    _shaped(
        "Azure client secret",
        "q~",
        r"(?<![\w~.-])[\w~.-]{3}\dQ~[\w~.-]{30,40}+",
        f"abc8Q~{_MIXED * 3}abcd",
        "git show release-8Q~1",
    ),
    _shaped(
        "Discord bot",
        ".",
        rf"{_WORD_START}[MNO][DTjz][A-Za-z0-9]{{21,26}}\.[\w-]{{6}}\.(?=[\w-]{{0,40}}\d)[\w-]{{27,}}+",
        f"MT{_MIXED * 2}ab.Gabcde.{_MIXED * 3}",
        "MTLRenderPipelineDescriptor.shared.someVeryLongPropertyNameOfThis",
    ),
    Rule(
        "Telegram bot",
        (":aa", "/bot"),
        r"(?:(?<=/bot)\d{6,12}:|(?<!\d)\d{6,12}:(?=AA))(?P<s>[\w-]{30,}+)",
        (f"123456789:«AA{_MIXED * 3}abc»", f"https://api.telegram.org/bot123456789:«{_MIXED * 3}abcde»/getMe"),
        ("https://api.telegram.org/bot$TOKEN/getMe", f"1700000000:{_HEX * 5}"),
    ),
    _shaped("Twilio", "sk", rf"{_START}SK[0-9a-f]{{32}}{_END}", "SK" + _HEX * 4, "TASK" + _HEX * 4),
    _shaped("Mailchimp", "-us", rf"{_START}[0-9a-f]{{32}}-us\d\d?{_END}", _HEX * 4 + "-us12", _HEX * 4 + "-us-east-1"),
    _shaped("Mailgun", "key-", rf"{_WORD_START}key-[0-9a-f]{{32}}{_END}", "key-" + _HEX * 4, "cache-key-" + _HEX * 4),
    _shaped(
        "Airtable",
        "pat",
        rf"{_START}pat[A-Za-z0-9]{{14}}\.[0-9a-f]{{64}}",
        f"pat{_MIXED}abcd.{_HEX * 8}",
        f"patches/{_HEX * 8}",
    ),
    _shaped(
        "Terraform Cloud",
        ".atlasv1.",
        rf"{_START}[A-Za-z0-9]{{14}}\.atlasv1\.[\w=-]{{40,}}+",
        f"{_MIXED}abcd.atlasv1.{_MIXED * 6}",
        "xxxxxxxxxxxxxx.atlasv1.zzz",
    ),
    _shaped(
        "1Password secret key",
        "a3-",
        rf"{_START}A3-[A-Z0-9]{{6}}(?:-[A-Z0-9]{{5,11}}){{4,5}}",
        "A3-A1B2C3-A1B2C3-A1B2C-A1B2C-A1B2C-A1B2C",
        "A3-LANDSCAPE-PAPER",
    ),
    _shaped(
        "Cloudflare origin CA",
        "v1.0-",
        r"v1\.0-[0-9a-f]{24}-[0-9a-f]{100,}+",
        f"v1.0-{_HEX * 3}-{_HEX * 18}",
        "v1.0-12-g0a1b2c3d",
    ),
    _shaped(
        "Resend",
        "re_",
        rf"{_WORD_START}re_[A-Za-z0-9]{{8}}_[A-Za-z0-9]{{24}}\b",
        f"re_{_HEX}_{_HEX * 3}",
        "re_compiled",
    ),
    _prefixed("1Password service account", "ops_eyJ", 40, _BASE64),
    _prefixed("Adobe", "p8e-", 32),
    _prefixed("Alibaba Cloud", "LTAI", 20, _ALNUM),
    _prefixed("Amazon Bedrock", "ABSK bedrock-api-key-", 60, _BASE64),
    _prefixed("Artifactory", "AKCp cmVmd", 50, _ALNUM),
    _prefixed("Atlassian and Bitbucket", "ATATT3 ATCTT3 ATBB", 28, _BASE64),
    _prefixed("Brevo", "xkeysib- xsmtpsib-", 64),
    _prefixed("Buildkite and CircleCI", "bkua_ CCIPAT_", 40),
    _prefixed("Databricks", "dapi", 32, "0-9a-f"),
    _prefixed("DigitalOcean", "dop_v1_ doo_v1_ dor_v1_", 28, _ALNUM),
    _prefixed("Docker Hub", "dckr_pat_ dckr_oat_", 24),
    _prefixed("Doppler", "dp.pt. dp.st. dp.sa. dp.ct.", 40, _DOTTED),
    _prefixed("Dynatrace", "dt0c01.", 80, _DOTTED),
    _prefixed("Facebook and Square", "EAAA EAAB EAAC EAAG EAAM", 56, _ALNUM)._replace(
        # Within base64, these letters are common.
        pattern=r"(?<![\w+/=\n-])EAA[ABCGM](?![A-Za-z0-9]{0,60}AAAA)[A-Za-z0-9]{56,}+(?![+/=])",
        examples=(f"use «EAAM{_MIXED * 10}»",),
    ),
    _prefixed("Figma and Frame.io", "figd_ fio-u-", 40),
    _prefixed("Fly.io", "fo1_ fm1a_ fm1r_ fm2_", 40, _BASE64),
    _prefixed("Grafana", "glc_ glsa_ eyJrIjoi", 32, _BASE64),
    _prefixed("HashiCorp Vault", "hvs. hvb. hvr.", 24),
    _prefixed("Heroku", "HRKU-", 36),
    _prefixed("HubSpot", "pat-na1- pat-eu1-", 36),
    _prefixed("Hugging Face", "hf_ api_org_", 28, _ALNUM)._replace(accept=bool),
    _prefixed("model providers", "gsk_ xai- pplx- r8_", 28, _ALNUM)._replace(accept=bool),
    _prefixed("model tooling", "lsv2_pt_ lsv2_sk_ pcsk_ tvly- nvapi-", 28),
    _prefixed("Linear, Notion and Supabase", "lin_api_ ntn_ sbp_", 28, _ALNUM)._replace(accept=bool),
    _prefixed("Netlify and Supabase", "nfp_ sb_secret_", 28),
    _prefixed("New Relic", "NRAK- NRII- NRAA-", 27),
    _prefixed("npm", "npm_", 28, _ALNUM)._replace(accept=bool),
    _prefixed("OpenShift", "sha256~", 43),
    _prefixed("package registries", "rubygems_ CLOJARS_ oy2", 43, _ALNUM),
    _prefixed("payment providers", "FLWSECK- FLWSECK_TEST- sq0atp- sq0csp- access-production- access-sandbox-", 22),
    _prefixed("PlanetScale", "pscale_tkn_ pscale_pw_ pscale_oauth_", 32),
    _prefixed("Postman", "PMAK-", 50),
    _prefixed("Prefect, Pulumi and ReadMe", "pnu_ pul- rdme_", 36, _ALNUM),
    _prefixed("Sentry", "sntrys_ sntryu_", 40, _BASE64),
    _prefixed("shipping and travel", "EZAK EZTK shippo_live_ shippo_test_ duffel_live_ duffel_test_", 40),
    _prefixed("Shopify", "shpat_ shpca_ shppa_ shpss_", 28, _ALNUM),
    _prefixed("SonarQube and Sourcegraph", "squ_ sqp_ sqa_ sgp_", 40),
    _prefixed("Tailscale", "tskey-", 24),
    _prefixed("Typeform, Infracost and Scalingo", "tfp_ ico- tk-us-", 32),
    _prefixed("Yandex Cloud", "AQVN", 35),
    _shaped(
        "JWT",
        "eyj",
        rf"{_WORD_START}(?:sk\.)?eyJ[\w-]{{8,}}+(?:\.[\w-]{{3,}}+\.[\w-]*+|\.\.[\w.-]{{20,}}+|\.[\w-]{{20,}}+)",
        f"eyJ{_MIXED}.eyJ{_MIXED}.{_MIXED}",
        f"eyJ{_MIXED}",
    ),
    _prefixed("JWT in base64", "ZXlKaGJHY2lP", 40, _BASE64),
    _prefixed(
        "private key in base64",
        "LS0tLS1CRUdJTiBSU0EgUFJJ LS0tLS1CRUdJTiBQUklWQVRF LS0tLS1CRUdJTiBFQyBQUklW",
        40,
        _BASE64,
    ),
    Rule(
        "webhook",
        ("hooks.slack.com", "/api/webhooks/", "webhook.office.com"),
        r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks"
        r"|webhook\.office\.com/webhookb2)/(?P<s>[\w/@-]{20,}+)",
        (f"https://hooks.slack.com/services/«T0/B0/{_MIXED * 2}»",),
        ("https://hooks.slack.com/services/$HOOK",),
    ),
)
