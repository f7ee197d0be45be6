"""Offline signing of PDFs with pyHanko and a self-signed test certificate."""

import datetime as dt
from functools import cache
from io import BytesIO

import asn1crypto.keys
import asn1crypto.x509
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pyhanko.pdf_utils.font.opentype import GlyphAccumulatorFactory
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.pdf_utils.text import TextBoxStyle
from pyhanko.sign import PdfSignatureMetadata, PdfSigner, SimpleSigner
from pyhanko.sign.fields import SigFieldSpec
from pyhanko.stamp import TextStampStyle
from pyhanko_certvalidator.registry import SimpleCertificateStore

from reporter.templating import TEMPLATE_DIRECTORY

EMBEDDED_FONT_STYLE = TextStampStyle(
    text_box_style=TextBoxStyle(
        font=GlyphAccumulatorFactory(str(TEMPLATE_DIRECTORY / "fonts/SourceSans3-Regular.ttf"))
    )
)


@cache
def create_signer():
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Test signer")])
    now = dt.datetime.now(dt.UTC)
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), 1, now.replace(tzinfo=None), dt.datetime(now.year + 2, 1, 1)
    )
    der = serialization.Encoding.DER
    certificate = builder.sign(key, hashes.SHA256()).public_bytes(der)
    private_key = key.private_bytes(
        der, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return SimpleSigner(
        asn1crypto.x509.Certificate.load(certificate),
        asn1crypto.keys.PrivateKeyInfo.load(private_key),
        SimpleCertificateStore(),
    )


def sign_pdf(pdf, field_name, *, new_field=None, stamp_style=None, **metadata):
    """Sign the field `field_name`, which is created from the options `new_field` if given."""
    signer = PdfSigner(
        PdfSignatureMetadata(field_name, **metadata),
        create_signer(),
        stamp_style=stamp_style,
        new_field_spec=None if new_field is None else SigFieldSpec(field_name, **new_field),
    )
    writer = IncrementalPdfFileWriter(BytesIO(pdf))
    return signer.sign_pdf(writer, existing_fields_only=new_field is None).getvalue()
