"""Checks that an X.509 certificate gives a signature that PDF validators accept.

Extensions are read with asn1crypto: cryptography rejects encodings that authorities do issue, such
as an explicit CA:FALSE or a policy notice that is not ASCII.
"""

import datetime as dt
from collections.abc import Iterator, Sequence

from asn1crypto import x509

from scoring.common.dates import format_date
from scoring.common.errors import InputError

MIN_RSA_BITS = 2048
MIN_EC_BITS = 256

_WEAK_HASHES = {"md2", "md5", "sha1"}
_SIGNING_PURPOSES = {
    "1.3.6.1.5.5.7.3.4",  # emailProtection
    "1.3.6.1.5.5.7.3.36",  # documentSigning, RFC 9336
    "1.3.6.1.4.1.311.10.3.12",  # Microsoft document signing
    "1.2.840.113583.1.1.5",  # Adobe Authentic Documents Trust
}
_ANY_PURPOSE = "2.5.29.37.0"
_CLIENT_AUTHENTICATION = "1.3.6.1.5.5.7.3.2"
_SMART_CARD_LOGON = "1.3.6.1.4.1.311.20.2.2"
_QUALIFIED_STATEMENTS = "1.3.6.1.5.5.7.1.3"


def get_key_usages(certificate: x509.Certificate) -> set[str] | None:
    """Return the names in the key usage extension, or None if there is no such extension."""
    extension = certificate.key_usage_value
    return None if extension is None else set(extension.native)


def is_for_signing(certificate: x509.Certificate) -> bool:
    """Return whether the key usage and the extended key usage allow signing documents."""
    usages = get_key_usages(certificate)
    if usages is not None and usages.isdisjoint({"digital_signature", "non_repudiation"}):
        return False
    if certificate.extended_key_usage_value is None:
        return True
    purposes = {purpose.dotted for purpose in certificate.extended_key_usage_value}
    if purposes & _SIGNING_PURPOSES:
        return True
    if _SMART_CARD_LOGON in purposes:
        return False
    # Many authorities give a non-repudiation certificate client authentication as its only purpose.
    return _ANY_PURPOSE in purposes or (
        _CLIENT_AUTHENTICATION in purposes and "non_repudiation" in (usages or ())
    )


def check_signing_certificate(
    certificate: x509.Certificate, other_certificates: Sequence[x509.Certificate], file_name: str
) -> None:
    """Raise InputError, with the reason, unless `certificate` can sign a PDF today."""
    if not is_for_signing(certificate):
        raise InputError(
            f"The certificate in {file_name} was not issued for signing documents. Choose your "
            "signature certificate, and not one for logon or encryption."
        )
    _check_validity_period(certificate, file_name)
    if certificate.public_key.algorithm == "rsassa_pss":
        raise InputError(
            f"The key in {file_name} is restricted to RSA-PSS, which some PDF readers cannot "
            "check. Use a certificate with an ordinary RSA or ECDSA key."
        )
    for chain_certificate in _iterate_chain(certificate, other_certificates):
        if reason := _get_rejection_reason(chain_certificate):
            subject = (
                "The certificate" if chain_certificate is certificate else "An issuer's certificate"
            )
            raise InputError(
                f"{subject} in {file_name} {reason}, so PDF readers may reject the signature. "
                "Ask its issuer for a new one, or make one."
            )


def _check_validity_period(certificate: x509.Certificate, file_name: str) -> None:
    now, start, end = (
        dt.datetime.now(dt.UTC),
        certificate.not_valid_before,
        certificate.not_valid_after,
    )
    if now > end:
        raise InputError(
            f"The certificate in {file_name} expired on {format_date(end.date())}. Renew it, or "
            "make a new one."
        )
    if now < start:
        raise InputError(
            f"The certificate in {file_name} is not valid until {format_date(start.date())}. Check "
            "this computer's clock."
        )


def _iterate_chain(
    certificate: x509.Certificate, other_certificates: Sequence[x509.Certificate]
) -> Iterator[x509.Certificate]:
    """Yield `certificate`, then each of its issuers that is among `other_certificates`."""
    by_subject = {other.subject.dump(): other for other in other_certificates}
    current = certificate
    while current is not None:
        yield current
        current = None if _is_self_issued(current) else by_subject.pop(current.issuer.dump(), None)


def _is_self_issued(certificate: x509.Certificate) -> bool:
    return bool(certificate.subject.dump() == certificate.issuer.dump())


def _get_rejection_reason(certificate: x509.Certificate) -> str:
    """Return why a validator rejects `certificate`, as a verb phrase, or an empty string."""
    key = certificate.public_key
    min_bits = {"rsa": MIN_RSA_BITS, "ec": MIN_EC_BITS}.get(key.algorithm)
    if min_bits and key.bit_size < min_bits:
        return f"has a key of {key.bit_size:,} bits, below the minimum of {min_bits:,}"
    if _is_self_issued(certificate):
        return ""  # A validator checks neither the signature nor the extensions of a trust anchor.
    if certificate.hash_algo in _WEAK_HASHES:
        return f"was issued with the obsolete {certificate.hash_algo.upper()} algorithm"
    for identifier in sorted(certificate.critical_extensions - {_QUALIFIED_STATEMENTS}):
        if identifier[0].isdigit():  # asn1crypto gives the OID of an extension that it cannot name.
            return f"has a critical extension that is not standard ({identifier})"
    return ""
