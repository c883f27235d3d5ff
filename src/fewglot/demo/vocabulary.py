"""The demo grammar's words. Each row gives English, French, German and Spanish, in that order."""

LANGUAGES = ("en", "fr", "de", "es")

type WordForms = dict[str, list[str]]
"""One word's forms in each language."""


def _parse_table(text: str) -> dict[str, WordForms]:
    """Return the rows by their first English form. `|` separates languages, and `,` forms."""
    rows = (
        [cell.strip().split(",") for cell in row.split("|")] for row in text.strip().split("\n")
    )
    return {row[0][0]: dict(zip(LANGUAGES, row, strict=True)) for row in rows}


# Singular, plural, gender.
ANIMATE_NOUNS = _parse_table("""
woman,women,f | femme,femmes,f | Frau,Frauen,f | mujer,mujeres,f
boy,boys,m | garçon,garçons,m | Junge,Jungen,m | niño,niños,m
girl,girls,f | fille,filles,f | Mädchen,Mädchen,n | niña,niñas,f
farmer,farmers,m | fermier,fermiers,m | Bauer,Bauern,m | granjero,granjeros,m
queen,queens,f | reine,reines,f | Königin,Königinnen,f | reina,reinas,f
sailor,sailors,m | marin,marins,m | Seemann,Seeleute,m | marinero,marineros,m
""")
INANIMATE_NOUNS = _parse_table("""
book,books,n | livre,livres,m | Buch,Bücher,n | libro,libros,m
house,houses,n | maison,maisons,f | Haus,Häuser,n | casa,casas,f
car,cars,n | voiture,voitures,f | Auto,Autos,n | coche,coches,m
hat,hats,n | chapeau,chapeaux,m | Hut,Hüte,m | sombrero,sombreros,m
door,doors,n | porte,portes,f | Tür,Türen,f | puerta,puertas,f
boat,boats,n | bateau,bateaux,m | Boot,Boote,n | barco,barcos,m
shirt,shirts,n | chemise,chemises,f | Hemd,Hemden,n | camisa,camisas,f
key,keys,n | clé,clés,f | Schlüssel,Schlüssel,m | llave,llaves,f
chair,chairs,n | chaise,chaises,f | Stuhl,Stühle,m | silla,sillas,f
bag,bags,n | sac,sacs,m | Tasche,Taschen,f | bolso,bolsos,m
""")

# French and Spanish: masculine and feminine singular, then plural. German: the stem.
ANIMATE_ADJECTIVES = _parse_table("""
tired | fatigué,fatiguée,fatigués,fatiguées | müd | cansado,cansada,cansados,cansadas
strong | fort,forte,forts,fortes | stark | fuerte,fuerte,fuertes,fuertes
rich | riche,riche,riches,riches | reich | rico,rica,ricos,ricas
""")
INANIMATE_ADJECTIVES = _parse_table("""
red | rouge,rouge,rouges,rouges | rot | rojo,roja,rojos,rojas
black | noir,noire,noirs,noires | schwarz | negro,negra,negros,negras
white | blanc,blanche,blancs,blanches | weiß | blanco,blanca,blancos,blancas
green | vert,verte,verts,vertes | grün | verde,verde,verdes,verdes
heavy | lourd,lourde,lourds,lourdes | schwer | pesado,pesada,pesados,pesadas
""")

# Singular, plural, infinitive.
VERBS = _parse_table("""
sees,see,see | voit,voient,voir | sieht,sehen,sehen | ve,ven,ver
buys,buy,buy | achète,achètent,acheter | kauft,kaufen,kaufen | compra,compran,comprar
sells,sell,sell | vend,vendent,vendre | verkauft,verkaufen,verkaufen | vende,venden,vender
finds,find,find | trouve,trouvent,trouver | findet,finden,finden | encuentra,encuentran,encontrar
washes,wash,wash | lave,lavent,laver | wäscht,waschen,waschen | lava,lavan,lavar
paints,paint,paint | peint,peignent,peindre | bemalt,bemalen,bemalen | pinta,pintan,pintar
""")
MODALS = _parse_table("""
must,must | doit,doivent | muss,müssen | debe,deben
can,can | peut,peuvent | kann,können | puede,pueden
""")

NUMERALS = _parse_table("""
two | deux | zwei | dos
three | trois | drei | tres
""")
TIME_ADVERBS = _parse_table("""
now | maintenant | jetzt | ahora
sometimes | parfois | manchmal | a veces
finally | enfin | endlich | finalmente
""")
LOCATION_PHRASES = _parse_table("""
in the garden | dans le jardin | im Garten | en el jardín
in the street | dans la rue | auf der Straße | en la calle
in the village | dans le village | im Dorf | en el pueblo
on the beach | sur la plage | am Strand | en la playa
""")
