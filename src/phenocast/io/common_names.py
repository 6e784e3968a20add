"""Given names and surnames that are common somewhere, without accents. They give a column of names away."""

COMMON_NAMES = frozenset(
    """
    adam adams agnieszka ahmed aisha alan albert alberto alejandro alessandro alexander alexandra ali alice
    allen alvarez amanda amelia amy ana anders andersen anderson andersson andrea andreas andrew andrzej
    angela anja ann anna anne anthony antonio arthur bailey baker bakker barbara bauer becker bell ben
    bernard bianchi brian brown bruno camille campbell carlos carmen carol carter catherine charles charlotte
    chen chiara chloe choi christian christine christopher claire clark clarke claudia colombo cook cooper
    costa cruz daniel david davies davis deborah demir diaz dmitri donald dorothy dubois dupont durand edward
    edwards elena elizabeth emily emma eric erik esposito eva evans fatima fernandez fernando ferrari
    ferreira fischer flores francesca francesco francisco francois frank garcia gary george giovanni giulia
    giuseppe gomez gonzalez grace green gupta hall hannah hans hansen harris harry hassan helen henry
    hernandez hill hiroshi hoffmann huang hughes hussain ibrahim ingrid isabel isabella isabelle ito ivan
    ivanov jack jackson jacob jacques james jan jane jansen janssen jason javier jean jennifer jensen jessica
    joao johansson john johnson jones jorge jose joseph joshua juan julia julie jurgen karen karin karl
    karlsson katarzyna kaya kelly kenneth kevin khan kim king klaus klein kobayashi koch kowalski krzysztof
    kumar lars larsen laura laurent lee lefebvre leroy lewis li liam lin linda lisa liu lopez louis luca lucas
    lucia lucy luis manuel marco margaret maria marie mario mark marta martin martinez mary matthew mehmet
    meyer mia michael michel michelle miguel miller mitchell mohamed mohammed monika moore moreau moreno
    morgan morris muhammad muller murphy nakamura nancy natalia nathalie nelson nguyen nicolas nicole nielsen
    nilsson noah novak nowak olga oliveira oliver olivia olsen omar pablo paolo park parker patel patricia
    patrick paul pedro pereira perez peter petit petra philippe phillips pierre piotr priya rachel rahul
    ramirez rebecca ricci richard richter robert roberto roberts robinson rodrigues rodriguez romano rosa
    rossi ruiz russo ruth ryan sabine samuel sanchez sandra santos sara sarah sato schafer schmidt schneider
    schulz scott sergei sharma silva simon singh smit smith sofia sophia sophie souza stefan stephen steven
    stewart susan suzuki takahashi tanaka taylor thomas thompson tomasz torres tran turner ursula visser
    wagner walker wang ward watanabe watson weber white william williams wilson wolf wolfgang wood wright wu
    yamamoto yang yilmaz young yuki zhang zhao zhou
    александр алексеи анна владимир дмитрии елена иван иванов иванова ирина кузнецов мария наталья ольга
    петров попов сергеи смирнов татьяна
    王 李 张 刘 陈 杨 黄 赵 吴 周 佐藤 鈴木 高橋 田中 伊藤 渡辺 山本 中村 小林
    """.split()  # noqa: SIM905
)
