"""Stop lists of function words only: no words of negation, degree, contrast or sentiment."""

_LISTS = {
    "english": """a about am an and are as at be been being by did do does doing during each for
        from had has have having he he'd he'll he's her here hers herself him himself his how i i'd
        i'll i'm i've in into is it it's its itself me my myself of on onto or our ours ourselves
        she she'd she'll she's that that's the their theirs them themselves then there there's these
        they they'd they'll they're they've this those through to upon us was we we'd we'll we're
        we've were what when where which while who whom whose will with you you'd you'll you're
        you've your yours yourself yourselves""",
    "german": """als am an auf aus bei beim bin bis bist da das dass dein deine dem den denen der
        deren des dessen dich die dies diese diesem diesen dieser dieses dir du durch ein eine einem
        einen einer eines er es euch euer für habe haben hat hatte hatten ich ihm ihn ihnen ihr ihre
        ihrem ihren ihrer im in ins ist man mein meine meinem meinen meiner mich mir mit nach oder
        sein seine seinem seinen seiner sich sie sind um und uns unser unsere vom von vor war waren
        was welche wenn wer werden wie wir wird wo wurde wurden zu zum zur über""",
    "french": """à au aux avait avec avez avoir avons c'est ce ces cet cette d'un d'une dans de des
        du elle elles en est et été être eux il ils j'ai je la le les leur leurs lui ma me mes moi
        mon nos notre nous on ont ou où par pour qu'il que qui sa se ses son sont suis sur ta te tes
        toi ton tu un une vos votre vous y était""",
    "spanish": """a al con cual cuando de del donde el él ella ellas ellos en era eran es esa ese
        eso esta está están este esto estos fue ha han he la las le les lo los me mi mis nos
        nosotros o para por que quien se ser son su sus te tu tus un una unas unos y yo""",
    "italian": """a agli ai al alla alle che ci con cui da dal dalla degli dei del della delle di e
        ed è era gli ha hanno ho i il in io la le lei lo loro lui mi mia mio nei nel nella noi o per
        quella quello questa questo si sono su sua sul sulla suo ti tu un una uno voi""",
    "portuguese": """a à ao aos as com da das de do dos e é ela elas ele eles em era essa esse esta
        está este eu foi isso isto lhe me meu minha na nas no nos nós o os ou para pela pelo por que
        quem se ser seu sua são te tem um uma você""",
    "dutch": """aan als ben bij daar dat de deze die dit door een en er haar had heb hebben heeft
        hem het hij hun ik in is je jij me met mij mijn naar of om ons onze op te tot u uit van voor
        waren was wat we werd wie wij wordt ze zich zij zijn""",
    "chinese": "的 了 是 我 你 他 她 它 们 在 和 与 这 那 个 之 于 把 被 吗 呢 吧 啊",
}
STOP_LISTS = {language: words.split() for language, words in _LISTS.items()}
# These are separate tokens from tokenizer 2 on. The French negation `n'` is deliberately left out.
ELIDED_STOP_WORDS = {
    "french": "c' ç' d' j' l' m' qu' s' t'",
    "italian": "all' c' ch' d' dall' dell' l' m' nell' quell' quest' s' sull' t' un'",
}
